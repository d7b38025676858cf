/*
 * What the compiler knows of probe points; probes/ fills it in. A probe point matches sites. Whatever a script
 * asks of a site ($var, @cast, `name`) is answered with an expression in the script language, built on
 * primitives, so the compiler needs no knowledge of BTF, DWARF or registers.
 */
#pragma once

#include "lib/arena.h"
#include "lib/error.h"

#include <stdint.h>

/* One dotted part of a probe point: `function("vfs_*")`. The name may hold wildcards. */
struct point_part {
    const char *name;
    enum {
        PART_BARE,
        PART_NUMBER,
        PART_TEXT,
    } argument;
    int64_t number;
    const char *text;
};

struct probe_point {
    const struct point_part *parts;
    size_t count;
};

/* How a handler is run. The library reads these numbers through `__hook()`. */
enum hook {
    HOOK_NEVER = 0,
    HOOK_BEGIN = 1,
    HOOK_END = 2,
    HOOK_ERROR = 3,
    HOOK_TIMER = 4,
    /* The rest run in the kernel. */
    HOOK_PERF_EVENT = 5, /* the context is the interrupted registers */
    HOOK_TRACEPOINT = 6, /* its arguments */
    HOOK_SYSCALL = 7,    /* sys_enter's or sys_exit's arguments */
    HOOK_KPROBE = 8,     /* registers */
    HOOK_KRETPROBE = 9,
    HOOK_FENTRY = 10, /* the function's arguments */
    HOOK_FEXIT = 11,
    HOOK_UPROBE = 12, /* registers */
    HOOK_URETPROBE = 13,
};

static inline bool hook_is_kernel(enum hook hook)
{
    return hook >= HOOK_PERF_EVENT;
}

/* A HOOK_BEGIN site can instead fire for each task that is running when the probes go live, as if in that task. */
enum visits {
    VISITS_NOTHING,
    VISITS_PROCESSES,
    VISITS_THREADS,
};

/* Indexes for `__site_text`. */
enum site_text {
    SITE_POINT = 0,    /* pp() */
    SITE_NAME = 1,     /* pn(); the compiler fills it in */
    SITE_FUNCTION = 2, /* ppfunc() */
    SITE_OWN_TEXT = 3, /* from here on, the family's own */
    SITE_TEXTS = 6,
};

enum {
    SITE_NUMBERS = 2,
    SITE_KEY_LIMIT = 1024,
};

/* A family embeds this at the start of its own record. */
struct site {
    const struct probe_family *family;
    enum hook hook;
    const char *texts[SITE_TEXTS]; /* NULL reads as "" */
    int64_t numbers[SITE_NUMBERS]; /* `__site_number` */

    /*
     * Sites of one probe share a handler when they have the same hook, the same non-NULL `group`, and the same
     * expansions. The handler tells them apart by the attach cookie, which is the site's index in it; or, where
     * they are one kernel hook, by `selector`: an expression whose value is the site's `key`. A hit whose value
     * is no site's key is not a hit.
     */
    const char *group;
    const char *selector;
    uint32_t key;

    const char *guard; /* NULL, or an expression: a hit for which it is 0 is not a hit */
    /* NULL, or an expression that tells a process's calls apart, and is equal at a call's entry and its return. */
    const char *frame;
    /* NULL, or whether the guard of its entry site must run even without @entry. Later matches may yet set it. */
    const bool *needs_entry;

    enum visits visits;
    int64_t order;                   /* begin(N), end(N), error(N) */
    uint64_t interval_ns, jitter_ns; /* HOOK_TIMER; the first also for a perf event with a set rate */
};

/* `->member`, or `[index]` if member is NULL. */
struct target_step {
    const char *member;
};

/* What a pointer points to. probes/ defines it; the compiler only carries it through variables and results. */
struct target_type;

/*
 * `$name`, `$$name`, `@var("name", "module")` or `@cast(pointer, "name", "module")`, and what follows it.
 * In the expansion, the identifier `__operand0` stands for the cast's pointer and `__operandN` for the index of
 * step N, counted from 1.
 */
struct target_expression {
    enum {
        TARGET_VARIABLE, /* name is without its first '$': "fd", "return", "$parms" */
        TARGET_VAR,
        TARGET_CAST,
        TARGET_POINTER, /* `p->member`: like a cast, but to `type`, which an earlier expansion gave */
    } kind;
    const char *name;
    const char *module; /* or NULL */
    const struct target_step *steps;
    size_t step_count;
    bool address_of;       /* a leading '&' */
    unsigned pretty_depth; /* the number of trailing '$' */
    const struct target_type *type;
    /* If not NULL, and the value is a pointer or an address, `expand` stores here what it points to. */
    const struct target_type **points_to;
};

struct resolver {
    /* Appends the sites that match. No match is not an error; a point that is known but cannot work here is. */
    bool (*match)(struct resolver *resolver, const struct probe_point *point, GPtrArray *sites, GError **error);
    /* Appends the spellings that `point` may have meant, as strings, for "did you mean". */
    void (*suggest)(struct resolver *resolver, const struct probe_point *point, GPtrArray *spellings);
    /* `site` is NULL inside a function. The expansion may use @entry. */
    const char *(*expand)(struct resolver *resolver, const struct site *site, const struct target_expression *target,
                          GError **error);
    /* The first value of a local variable that the site provides (`name`, `argstr`), or NULL. */
    const char *(*define)(struct resolver *resolver, const struct site *site, const char *variable);
    /* For @entry: the site that is hit on the way in to a return site, or NULL. */
    const struct site *(*entry_of)(struct resolver *resolver, const struct site *site);
};

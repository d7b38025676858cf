/* The probe families, as the rest of the program sees them. */
#pragma once

#include "lang/sites.h"

#include <linux/bpf.h>
#include <sys/types.h>

struct probes_options {
    const char *program; /* what `process` without a path means: the -c program or -x's executable; or NULL */
    pid_t target;        /* -x; else 0 */
    bool has_target;     /* -c or -x */
    const char *const *debug_directories; /* ends with NULL, or is NULL */
    const char *sysroot;
};

/* Cheap: a family reads nothing until a point names it. The sites live as long as this does. */
struct probes *probes_create(const struct probes_options *options);
void probes_destroy(struct probes *probes);
struct resolver *probes_resolver(struct probes *probes);

/* -L: appends "name:type" and "$name:type" for what the site offers. The strings belong to `probes`. */
void probes_list_variables(struct probes *probes, const struct site *site, GPtrArray *variables);
/* For --explain: "raw tracepoint", "fentry", ... */
const char *probes_mechanism(struct probes *probes, const struct site *site);

/* How a handler for the site must be loaded. */
struct program_kind {
    enum bpf_prog_type type;
    enum bpf_attach_type attach_type;
    uint32_t attach_btf_id;
    int attach_btf_descriptor; /* of a module's BTF, or 0 */
};

struct program_kind probes_program_kind(struct probes *probes, const struct site *site);

/*
 * Attaches one handler's program to all its sites, each with its index as the cookie. `target` is the pid of -c or
 * -x, or 0.
 */
bool probes_attach(struct probes *probes, const GPtrArray *sites, int program, pid_t target, GError **error);
void probes_detach_all(struct probes *probes);

/* Why a perf event took no samples for a while. */
enum silence_cause {
    SILENCE_THROTTLED,
    SILENCE_NEW_CPU,
    SILENCE_TAKING_TURNS,
    SILENCE_CAUSES,
};

struct probe_losses {
    uint64_t skipped;                   /* hits, apart from those that the kernel counts for each program */
    uint64_t samples[SILENCE_CAUSES];   /* of events with a steady rate */
    uint64_t silent_ns[SILENCE_CAUSES]; /* of the others */
};

/* Of what is attached now. */
struct probe_losses probes_losses(struct probes *probes);

/* Some probes start this program again, under this name, to clear up after them. It must then only call this. */
#define PROBES_SWEEPER "probe-sweeper"
void probes_run_sweeper(void);

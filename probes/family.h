/* What a probe family provides. To add one, write these operations and name the family in families.def. */
#pragma once

#include "probes/point.h"
#include "probes/probes.h"
#include "probes/types/types.h"

struct probes {
    struct resolver resolver;
    struct probes_options options;
    struct arena *arena; /* for sites, expansions, and each family's state */
    struct types *types;
    GHashTable *states;                           /* probes_state */
    GArray *held;                                 /* probes_hold */
    GArray *function_links;                       /* those of `held` that are on kernel functions */
    GHashTable *refused;                          /* addresses from wildcards that the kernel would not attach to */
    GHashTable *modules;                          /* from each that has kprobes to its kernel_module_instance */
    void (*before_detach)(struct probes *probes); /* for a family that attaches from a thread; called once */
    struct samplers *samplers;                    /* NULL until a perf event runs on every CPU */
};

/* All but `name` and `match` are optional. Each does for its sites what sites.h and probes.h describe. */
struct probe_family {
    const char *name;
    const char *const *forms; /* for "did you mean"; ends with NULL */
    bool (*match)(struct probes *probes, const struct probe_point *point, GPtrArray *sites, GError **error);
    void (*suggest)(struct probes *probes, const struct probe_point *point, GPtrArray *spellings);
    /* Sees only `$name` and `$$name`. */
    const char *(*expand)(struct probes *probes, const struct site *site, const struct target_expression *target,
                          GError **error);
    /* @var. Each family is asked in turn, with any site or none; NULL without an error passes it on. */
    const char *(*expand_global)(struct probes *probes, const struct site *site, const struct target_expression *target,
                                 GError **error);
    /* Where a @cast that names no module looks. NULL, or no such operation, is the kernel. */
    const char *(*module)(const struct site *site);
    const char *(*define)(struct probes *probes, const struct site *site, const char *variable);
    const struct site *(*entry_of)(struct probes *probes, const struct site *site);
    void (*list_variables)(struct probes *probes, const struct site *site, GPtrArray *variables);
    const char *(*mechanism)(const struct site *site);
    struct program_kind (*program_kind)(const struct site *site);
    /* Passes each descriptor that keeps an attachment alive to probes_hold; closing it detaches. */
    bool (*attach)(struct probes *probes, const GPtrArray *sites, int program, pid_t target, GError **error);
};

#define FAMILY(name) extern const struct probe_family name##_family;
#include "probes/families.def"
#undef FAMILY

void probes_hold(struct probes *probes, int descriptor);
/* Zeroed memory for whoever owns `key`, the same at each call. */
void *probes_state(struct probes *probes, const void *key, size_t size);
/* A zeroed record of `size` bytes that starts with a site. */
void *probes_new_site(struct probes *probes, const struct probe_family *family, size_t size, enum hook hook,
                      const char *point);

/* `$name` among a site's parameters, and `$$parms`, `$$vars` and `$$locals` where there is nothing but those. */
const char *probes_expand_parameter(struct probes *probes, const struct c_variable *parameters, size_t count,
                                    const struct target_expression *target, GError **error);
/* Appends "$name:type" for each. */
void probes_list_parameters(struct probes *probes, const struct c_variable *parameters, size_t count,
                            GPtrArray *variables);

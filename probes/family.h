/* What a probe family provides. To add one, write these operations and name the family in families.c. */
#pragma once

#include "probes/probes.h"

struct probes {
    struct resolver resolver;
    struct probes_options options;
    struct arena *arena; /* for sites, expansions, and each family's state */
};

/* All but `name` and `match` are optional. Each does for its sites what sites.h and probes.h describe. */
struct probe_family {
    const char *name;
    bool (*match)(struct probes *probes, const struct probe_point *point, GPtrArray *sites, GError **error);
    void (*suggest)(struct probes *probes, const struct probe_point *point, GPtrArray *spellings);
    const char *(*expand)(struct probes *probes, const struct site *site, const struct target_expression *target,
                          GError **error);
    const char *(*define)(struct probes *probes, const struct site *site, const char *variable);
    const struct site *(*entry_of)(struct probes *probes, const struct site *site);
    void (*list_variables)(struct probes *probes, const struct site *site, GPtrArray *variables);
    const char *(*mechanism)(const struct site *site);
    struct program_kind (*program_kind)(const struct site *site);
    /* Passes each descriptor that keeps an attachment alive to probes_hold; closing it detaches. */
    bool (*attach)(struct probes *probes, const GPtrArray *sites, int program, pid_t target, GError **error);
};

void probes_hold(struct probes *probes, int descriptor);

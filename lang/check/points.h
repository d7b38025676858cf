/* Probe points to sites: through aliases, wildcards, suffixes, `?` and `!`. */
#pragma once

#include "lang/check/index.h"

/* One step on the way from a probe to a site: an alias, or a point's condition. */
struct route {
    const struct probe_definition *alias;
    const struct node *condition;
    const struct route *outer; /* nearer to the probe */
    unsigned depth;
};

struct match {
    const struct site *site;
    const struct route *route; /* its last step, or NULL */
    const char *name;          /* pn() */
};

struct matcher {
    struct index *index;
    const struct compile_options *options;
    size_t steps_left, sites_left;
    GArray *matches; /* of struct match */
};

/* Appends to `matches` for a probe's list of points, and reports those that lead nowhere. */
void match_points(struct matcher *matcher, const struct node *points, const struct file *file);

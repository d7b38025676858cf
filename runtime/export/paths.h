/* Profiles as sorted, distinct lists of functions. In this order they are a flame graph, read left to right. */
#pragma once

#include "runtime/export/profile.h"

enum side {
    AFTER, /* the only side, unless two profiles are compared */
    BEFORE,
    SIDES,
};

struct path {
    const uint32_t *functions; /* outermost first */
    uint32_t length;
    uint32_t shared; /* how many it has in common with the path before */
    uint64_t weights[SIDES];
};

struct paths {
    const struct profile *profiles[SIDES]; /* BEFORE may be NULL */
    GPtrArray *functions;                  /* of const struct profile_function, sorted by name */
    GArray *list;
    uint32_t *storage;
};

enum function_identity {
    BY_NAME,
    BY_NAME_AND_MODULE, /* and kind */
};

struct paths *paths_create(const struct profile *before, const struct profile *after, enum function_identity identity);
void paths_destroy(struct paths *paths);
/* profile_losses, of both sides. */
GStrv paths_losses(const struct paths *paths);

static inline const struct path *paths_at(const struct paths *paths, size_t index)
{
    return &g_array_index(paths->list, struct path, index);
}

static inline const struct profile_function *paths_function(const struct paths *paths, uint32_t index)
{
    return paths->functions->pdata[index];
}

/* Which array is exported, and whether its counts or its sums are the weights. */
#pragma once

#include "runtime/export/columns.h"

struct choice {
    const struct ir_global *global;
    bool weigh_by_count;
};

/* `columns` has an entry for each global. `request` is the argument of --export-array, or NULL. */
bool choose_array(const GPtrArray *globals, const struct columns *columns, const char *request, struct choice *choice,
                  GError **error);

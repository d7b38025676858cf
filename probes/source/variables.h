/* The variables that DWARF shows at a place in the code. */
#pragma once

#include "probes/family.h"
#include "probes/source/location.h"

/* `$name`, `$$parms`, `$$locals` and `$$vars`. */
const char *source_expand(struct probes *probes, const struct source_context *context,
                          const struct target_expression *target, GError **error);
/* In a return probe: `$return` and `$$return`; all else is read on the way in, in the context `entry`. */
const char *source_expand_at_return(struct probes *probes, const struct source_context *entry,
                                    const struct c_variable *result, const struct target_expression *target,
                                    GError **error);
/* @var("name") and @var("name@file"). NULL without an error if the binary has no such variable. */
const char *source_expand_global(const struct source_context *context, const struct target_expression *target,
                                 GError **error);

/* For -L. `result` is NULL unless it is a return probe. */
void source_list_variables(struct probes *probes, const struct source_context *context, const struct c_variable *result,
                           GPtrArray *variables);

/*
 * Where to probe a function's entry: its first instruction, which runs exactly once a call, unless the code is not
 * optimised and some parameter can be read only after the prologue.
 */
const struct source_point *source_entry_for_parameters(const struct source_point *entry);

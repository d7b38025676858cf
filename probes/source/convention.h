/*
 * The calling convention, for a function that DWARF describes. DWARF often gives only the stack slot that a parameter
 * is copied to later, which at a function's first instruction holds anything.
 */
#pragma once

#include "probes/source/points.h"

/* Whether the parameter's DWARF location holds only once the prologue has run. */
bool convention_is_needed(Dwarf_Die *parameter);
/* At the entry: the place of parameter `index`, given those before it. */
struct c_place convention_parameter(const struct source_point *entry, const struct c_variable *parameters,
                                    size_t index);
/* Just as the function returns. */
struct c_variable convention_result(const struct source_point *entry);

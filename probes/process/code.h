/* The sites of .function, .statement, .label and .plt. */
#pragma once

#include "probes/process/site.h"

enum code_form {
    CODE_FUNCTION,
    CODE_CALL,
    CODE_INLINE,
    CODE_EXPORTED,
    CODE_EXPORTED_RETURN,
    CODE_RETURN,
    CODE_LABEL,
    CODE_STATEMENT,
    CODE_NEAREST,
    CODE_PLT,
    CODE_PLT_RETURN,
};

/* `name` is NULL for a plain .plt. */
bool code_match(const struct subject *subject, enum code_form form, const struct point_part *name,
                const struct point_part *label, GPtrArray *sites, GError **error);

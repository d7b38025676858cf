/* Iteration over a GPtrArray: FOR_EACH (struct ir_block *, block, function->blocks) { ... } */
#pragma once

#include <glib.h>

/* Sees elements that the body appends. The index is NAME_index. `break` and `continue` work as usual. */
#define FOR_EACH(type, name, list)                                              \
    for (guint name##_index = 0, name##_once = 1; name##_once; name##_once = 0) \
        for (type name; /* NOLINT(bugprone-macro-parentheses) */                \
             name##_index < (list)->len && ((name) = (list)->pdata[name##_index], (void)(name), TRUE); name##_index++)

/* Which of the kernel's symbols are the functions that a pattern names. */
#pragma once

#include "lib/arena.h"
#include "lib/error.h"
#include "lib/kallsyms.h"

struct kernel_function {
    const struct kernel_symbol *symbol;
    const char *name; /* as in the source: without ".isra.0" and its like */
    bool is_altered;  /* a copy whose parameters the compiler may have changed */
    bool is_shared;   /* another function of its module has the same symbol */
};

/* Appends a struct kernel_function for each. `modules` is a pattern, or NULL for the kernel itself. */
bool kernel_functions_find(struct arena *arena, const char *modules, const char *pattern, GPtrArray *functions,
                           GError **error);

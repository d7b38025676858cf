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

/* A pattern for modules, as the kernel spells them. NULL if it names one that is not loaded. */
const char *kernel_modules_pattern(struct arena *arena, const char *text, GError **error);
/* Whether a search by name alone, which tries the kernel before its modules, is sure to find this symbol. */
bool kernel_symbol_owns_name(const struct kernel_symbol *symbol);
/* Appends a struct kernel_function for each. `modules` is a pattern, or NULL for the kernel itself. */
bool kernel_functions_find(struct arena *arena, const char *modules, const char *pattern, GPtrArray *functions,
                           GError **error);

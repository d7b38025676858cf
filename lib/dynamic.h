/* Libraries that few runs need are opened on first use: linking them would double the time to start. */
#pragma once

#include "lib/error.h"

struct dynamic_symbol {
    const char *name;
    void *pointer; /* the function pointer to fill in */
};

/* For a struct `table` whose members are named after the library's functions: `typeof(cs_open) *cs_open;`. */
#define DYNAMIC_SYMBOL(table, name)      \
    {                                    \
        G_STRINGIFY(name), &(table).name \
    }

/* `package` is the Debian package that the error tells the user to install. */
bool dynamic_load(const char *soname, const char *package, const struct dynamic_symbol *symbols, size_t count,
                  GError **error);

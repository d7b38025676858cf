/*
 * The running kernel's symbols, with those of modules and BPF programs. Reading them takes tens of milliseconds, so it
 * is done on first use, and again only when other modules are loaded. A symbol lasts until the process ends.
 */
#pragma once

#include "lib/error.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct kernel_symbol {
    uint64_t address;
    const char *name;
    const char *module; /* NULL for the kernel itself; "bpf" for a BPF program */
    char type;          /* as nm has it */
};

/* By address. There are none if the kernel hides its addresses from us. */
const struct kernel_symbol *kallsyms_all(size_t *count);
/* Fails if there are none. */
bool kallsyms_check(GError **error);
/* The first symbol of this name, or NULL. */
const struct kernel_symbol *kallsyms_find(const char *name);
/* The same, with the reason for a NULL. */
const struct kernel_symbol *kallsyms_require(const char *name, GError **error);
/* The first of kallsyms_all's symbols at an address, which is the name that the kernel itself gives it; or NULL. */
const struct kernel_symbol *kallsyms_at(const struct kernel_symbol *symbols, size_t count, uint64_t address);

/* A number that differs each time a module is loaded, or 0 if it is not. */
uint64_t kernel_module_instance(const char *name);

static inline bool kernel_symbol_is_code(const struct kernel_symbol *symbol)
{
    return strchr("tTwW", symbol->type) != NULL;
}

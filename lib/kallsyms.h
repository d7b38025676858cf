/* The running kernel's symbols, with those of modules and BPF programs. The first use takes tens of milliseconds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct kernel_symbol {
    uint64_t address;
    const char *name;
    const char *module; /* NULL for the kernel itself; "bpf" for a BPF program */
    uint32_t size;      /* up to the next symbol, or 0 if that is not known */
    char type;          /* as nm has it */
};

/* By address. There are none if the kernel hides its addresses from us. */
const struct kernel_symbol *kallsyms_all(size_t *count);
/* The symbol that holds an address, or NULL. */
const struct kernel_symbol *kallsyms_at(uint64_t address);
/* The first symbol of this name, or NULL. */
const struct kernel_symbol *kallsyms_find(const char *name);

static inline bool kernel_symbol_is_code(const struct kernel_symbol *symbol)
{
    return (symbol->type | 0x20) == 't' || (symbol->type | 0x20) == 'w';
}

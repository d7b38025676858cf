/* Which symbol holds an address. One in a gap between symbols has none. */
#pragma once

#include "lib/elf.h"

/* Addresses are as linked. The name is as the file has it. */
struct found_symbol {
    const char *name;
    uint64_t address, size; /* the size is 0 if it is not known */
};

/* From `file`'s dynamic symbols and the full table of `named`, which may be the same file. Borrows both. */
struct symbols *symbols_create(struct elf_file *file, struct elf_file *named);
void symbols_destroy(struct symbols *symbols);
bool symbols_find(struct symbols *symbols, uint64_t address, struct found_symbol *found);
/* The indirect function whose resolver starts at an address, or NULL. */
const char *symbols_resolved_by(struct symbols *symbols, uint64_t resolver);

/* The stubs through which x86 code calls other files, as bfd, gold, lld and mold lay them out. */
#pragma once

#include "runtime/stacks/names/symbols.h"

bool plt_holds(const struct elf_file *file, uint64_t address);
/* The stub at an address, with the name of the function that it leads to. */
bool plt_find(struct elf_file *file, struct symbols *symbols, uint64_t address, struct found_symbol *found);

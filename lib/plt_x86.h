/* The stubs through which x86 code calls other files, as bfd, gold, lld and mold lay them out. */
#pragma once

#include "lib/elf.h"

struct plt_stub {
    uint64_t address, size;
    const char *import; /* the function that it leads to, or NULL */
    uint64_t resolver;  /* or else that of one of the file's own indirect functions, or 0 */
};

/* Whether a section is .plt or one of its kin. */
bool plt_is_section(const struct elf_section *section);
/* False outside those sections. Their code that is no stub has neither import nor resolver. */
bool plt_stub_at(struct elf_file *file, uint64_t address, struct plt_stub *stub);

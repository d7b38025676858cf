/* The headers of lib/elf.h. libelf would allocate for each of the millions of sections that a file can claim. */
#pragma once

#include "lib/elf.h"

/*
 * Copies the file's header, segments and sections out of its bytes, so that nothing written later can change what has
 * been checked. A table that is not whole is left out. False if it is no little-endian ELF file.
 */
bool elf_headers_read(struct elf_file *file);

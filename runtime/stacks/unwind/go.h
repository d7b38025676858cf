/* Rules from the frame sizes that a Go program keeps for its own runtime, stripped or not. */
#pragma once

#include "lib/elf.h"
#include "runtime/stacks/unwind/rows.h"

/* No rules if it is not a Go program. */
GArray *go_rows(struct elf_file *file);

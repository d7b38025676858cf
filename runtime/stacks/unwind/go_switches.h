/*
 * Before Go 1.21, the two functions that leave a goroutine's stack for the thread's own have no frame, and no table
 * says how to get back. Their rules come from the instructions that move the stack pointer.
 */
#pragma once

#include "runtime/stacks/names/go_table.h"
#include "runtime/stacks/unwind/rows.h"

/* False, with nothing added, for any other function or for code that is not recognised. */
bool go_add_switch_rows(const struct elf_file *file, const struct go_function *function, GArray *rows);

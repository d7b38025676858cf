/*
 * Return probes. The kernel's own replace a function's return address with a trampoline's, which can harm the program
 * (trampoline.h) and misses calls more than 64 deep. So the function's return instructions are probed instead. The
 * trampoline, which is quicker, serves where it is safe, and either cannot nest or those instructions do not tell all.
 */
#pragma once

#include "probes/process/trampoline.h"

/* Makes the return site of the function at `start`, whose entry site is given. NULL if there is no safe way. */
struct user_site *returns_site(struct trampolines *trampolines, struct user_site *entry,
                               const struct source_point *start, GError **error);
/* $return */
struct c_variable returns_result(const struct user_site *site);

/* --annotate: a function's own samples, by source line and by instruction. */
#pragma once

#include "runtime/export/profile.h"

#include <stdio.h>

/* Loads the disassembler. */
bool annotate_prepare(GError **error);
/* Prints each function that has this name, or that holds an inlined copy of one. The name may have wildcards. */
void annotate(FILE *out, const struct profile *profile, struct stacks *stacks, const char *name);

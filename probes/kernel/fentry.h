/* fentry and fexit: the cheapest way onto a kernel function, and one that cannot run out of return slots. */
#pragma once

#include "lib/btf.h"
#include "probes/family.h"

bool fentry_is_supported(struct probes *probes);
/*
 * Whether the kernel takes an fentry or fexit program for the function, which is `id` in the types of `module` (NULL
 * for the kernel itself). If so, fills in how to load it.
 */
bool fentry_accepts(struct probes *probes, const char *module, uint32_t id, bool is_return, struct program_kind *kind);
/* On failure errno says why. */
bool fentry_attach(struct probes *probes, int program);

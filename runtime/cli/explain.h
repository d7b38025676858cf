/* --explain: what a script becomes. */
#pragma once

#include "runtime/kernel/kernel.h"

/* Prints the probes, the types, the maps and the BPF instructions. It loads nothing, and needs no privilege. */
bool explain(const struct ir_program *program, struct probes *probes, size_t ring_bytes, GError **error);

/* --explain: what a script becomes. */
#pragma once

#include "lang/ir/ir.h"
#include "probes/probes.h"

/* Appends what each probe resolved to and where it runs, then the types. */
void explain_program(const struct ir_program *program, struct probes *probes, GString *out);

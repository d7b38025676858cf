/* From lowered IR to IR that is ready to run. */
#pragma once

#include "lang/diagnostics.h"
#include "lang/ir/ir.h"

/* Optimises, splits kernel handlers where they must hand off, and gives each global its class. */
bool ir_run_passes(struct ir_program *program, struct diagnostics *diagnostics);

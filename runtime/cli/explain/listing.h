/* A handler's BPF instructions as text, under the script lines that they come from. */
#pragma once

#include "lang/bpf/code.h"
#include "lang/ir/ir.h"

void listing_print(const struct ir_program *program, const struct code *code);

/* Generated code as text, under the source lines that it comes from. */
#pragma once

#include "lang/bpf/code.h"
#include "lang/ir/ir.h"

void list_code(const struct code *code, const struct ir_program *program, GString *out);

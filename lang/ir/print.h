/* The IR as text, for -p2 and -p3. */
#pragma once

#include "lang/ir/ir.h"

const char *ir_type_name(enum type type);
/* Where it lives, in a few words. */
const char *ir_describe_class(const struct ir_global *global);
/* "name[string, long]: aggregate" */
void ir_print_global(const struct ir_global *global, GString *out);
void ir_print_program(const struct ir_program *program, GString *out);

/* Decides what runs in the kernel and what in user space, and where each global lives. */
#pragma once

#include "lang/diagnostics.h"
#include "lang/ir/edit.h"

/* Splits each kernel handler before whatever only user space can do rightly. */
void place_handlers(struct ir_program *program, struct diagnostics *diagnostics);
/* Replaces each block in `splits` with a hand-off to a function that holds the rest of the handler. */
void hand_off_at(struct ir_program *program, struct ir_handler *handler, const bool *splits,
                 struct diagnostics *diagnostics);
void classify_globals(struct ir_program *program);
/* Has each hit take the lock, and claim room for its hand-off, before its first effect. */
void add_guards(struct ir_program *program);

typedef bool instruction_test(const void *context, const struct ir_function *function,
                              const struct ir_instruction *instruction);

/* The set of those `functions` that hold an instruction that passes the test, or call one that does. */
GHashTable *functions_reaching(const GPtrArray *functions, instruction_test *test, const void *context);

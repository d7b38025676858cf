/* The optimiser. Each pass that returns a bool says whether it changed anything. */
#pragma once

#include "lang/ir/edit.h"

/* Spells out the 0 or "" that registers start with. The other passes count on it. */
void initialise_registers(struct ir_program *program, struct ir_function *function);
/* Runs the passes below until they settle. `handler` is the only one that runs the function, or NULL. */
void optimise(struct ir_program *program, struct ir_function *function, const struct ir_handler *handler);

/* Propagates constants and copies, and evaluates what it can. */
bool fold(struct ir_program *program, struct ir_function *function, const struct ir_handler *handler);
/* Drops unreachable blocks, joins chains, and orders the rest so that only loops jump backwards. */
bool simplify_flow(struct ir_function *function);
bool remove_dead_code(struct ir_function *function);
/* Drops stores to per-hit globals that nothing in a handler reads. */
bool remove_unread_hit_stores(const struct ir_program *program, const struct ir_handler *handler);

/* Marks the recursive functions, inlines, and optimises every function and handler. */
void inline_and_optimise(struct ir_program *program);

/* Which registers hold a value that may still be read. */
#pragma once

#include "lang/ir/ir.h"

struct liveness;

/* The blocks' indexes must be their places in the function's list. */
struct liveness *liveness_create(const struct ir_function *function);
void liveness_destroy(struct liveness *liveness);

/*
 * A walk backwards through a block: it starts after the last instruction, and each step goes to just before the
 * instruction given. What a `catch` reads is live before each instruction that has it as its `on_error`.
 */
void liveness_start(struct liveness *liveness, const struct ir_block *block);
void liveness_step_back(struct liveness *liveness, const struct ir_instruction *instruction);
bool liveness_has(const struct liveness *liveness, int reg);

/* Which registers may still be read, at each point of a function. The cost follows the size of the live ranges. */
#pragma once

#include "lang/ir/ir.h"

struct liveness;

struct liveness *liveness_create(const struct ir_function *function);
void liveness_destroy(struct liveness *liveness);
/* The live registers, summed over the blocks: what each pass pays. Counting stops soon after `most`. */
size_t liveness_size(const struct ir_function *function, size_t most);

/* The registers that are live where a block starts, as an array of int. */
const GArray *liveness_at_start(const struct liveness *liveness, const struct ir_block *block);

/* A cursor that walks a block backwards: put it at the end, then step it over each instruction, last first. */
void liveness_start(struct liveness *liveness, const struct ir_block *block);
void liveness_step_back(struct liveness *liveness, const struct ir_instruction *instruction);
bool liveness_has(const struct liveness *liveness, int reg);

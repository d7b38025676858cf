/* Changes to functions that several passes make. */
#pragma once

#include "lang/ir/query.h"

/* 0 or "". */
struct ir_value ir_default(enum type type);
void ir_append_move(struct ir_program *program, struct ir_block *block, int result, struct ir_value value,
                    struct location location);
void ir_append_jump(struct ir_program *program, struct ir_block *block, struct ir_block *target);
/* Inserts a copy of the instruction before the one at `index`. */
void ir_insert(struct ir_program *program, struct ir_block *block, unsigned index, struct ir_instruction instruction);
/* Keeps the instruction's result. */
void ir_become_move(struct ir_program *program, struct ir_instruction *instruction, struct ir_value value);

/* Moves the instructions from `index` on into a new block, which it returns. The old one is left unterminated. */
struct ir_block *ir_split_block(struct ir_program *program, struct ir_function *function, struct ir_block *block,
                                unsigned index);

/* Where a copy's registers and blocks start. Both keep their order. */
struct ir_copy {
    int first_register;
    unsigned first_block;
};

struct ir_copy ir_copy_body(struct ir_program *program, struct ir_function *into, const struct ir_function *from);
/* Makes the function call copies of what it calls, and so on down. Appends the copies. */
void ir_copy_callees(struct ir_program *program, struct ir_function *function, GPtrArray *copies);
struct ir_function *ir_clone(struct ir_program *program, const struct ir_function *function);

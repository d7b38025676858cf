/* Works out, for each string, how long it can be in the kernel and whether it may hold deferred text. */
#pragma once

#include "lang/ir/ir.h"

/* Both fill in the `struct text_facts` of registers, results, globals and errors. */

/* Before placement: follows tokens through the kernel handlers. */
void find_deferred_text(struct ir_program *program);
/* After it: follows lengths through what runs in the kernel. */
void find_text_lengths(struct ir_program *program);

struct text_facts text_facts_of(const struct ir_function *function, struct ir_value value);
/* The most that an operation which makes text can give. */
uint32_t longest_text(const struct ir_program *program);

/* One conversion of an IR_PRINT or IR_FORMAT, with its operands. */
struct conversion {
    struct ir_value value, width, precision;
};

/* Takes the piece's operands from `*operands`, and steps past them. */
struct conversion take_conversion(const struct format_piece *piece, const struct ir_value **operands);
/* Whether it is a %s that copies its text as it is. */
bool is_plain_text(const struct format_piece *piece);
uint32_t conversion_length(const struct ir_program *program, const struct ir_function *function,
                           const struct format_piece *piece, const struct conversion *conversion);

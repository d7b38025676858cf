/* What the files of lowering share: the function being built, and where its jumps go. */
#pragma once

#include "lang/ir/edit.h"
#include "lang/ir/lower/lower.h"

struct builder {
    struct ir_program *program;
    GPtrArray *callees; /* those that have been called, and so must be lowered */
    struct ir_function *function;
    struct ir_block *block;
    struct ir_block *on_error, *on_break, *on_continue;
    struct ir_block *on_next; /* NULL in a handler */
    struct location location; /* of the instructions being made */
};

/* builder.c */
struct ir_block *build_block(struct builder *builder);
/* Appends an instruction, with a new register for its result unless that is TYPE_VOID. */
struct ir_value build(struct builder *builder, enum type result, struct ir_instruction instruction);
/* Appends the block's last instruction, and goes on in `next`. */
void build_end(struct builder *builder, struct ir_instruction instruction, struct ir_block *next);
void build_jump(struct builder *builder, struct ir_block *target, struct ir_block *next);
void build_branch(struct builder *builder, enum ir_operator comparison, struct ir_value left, struct ir_value right,
                  struct ir_block *yes, struct ir_block *no);
void build_move(struct builder *builder, int reg, struct ir_value value);
struct ir_value build_arithmetic(struct builder *builder, enum ir_operator operation, struct ir_value left,
                                 struct ir_value right);
struct ir_value build_primitive(struct builder *builder, enum primitive_id id, struct ir_value *operands,
                                unsigned count);
/* Without a value, the result is 0 or "". */
void build_return(struct builder *builder, struct ir_value value, struct ir_block *next);

/* A variable, or an element whose keys have been evaluated. */
struct place {
    int reg;
    struct ir_global *global; /* NULL for a local */
    struct ir_value keys[MAX_KEYS];
};

/* An instruction on a global. `extra`, if given, follows the keys. */
struct ir_value build_access(struct builder *builder, enum type result, struct ir_instruction instruction,
                             const struct place *place, const struct ir_value *extra);
struct ir_value build_load(struct builder *builder, const struct place *place);
void build_store(struct builder *builder, const struct place *place, struct ir_value value);

/* values.c */
/* VALUE_NONE if the term gives none. */
struct ir_value lower_term(struct builder *builder, const struct term *term);
void lower_condition(struct builder *builder, const struct term *term, struct ir_block *yes, struct ir_block *no);
/* `later`, if given, is evaluated before the place is used. The result is in the arena. */
const struct place *lower_place(struct builder *builder, const struct term *term, const struct term *later);

/* control.c */
struct ir_value lower_choice(struct builder *builder, const struct term *term);
struct ir_value lower_loop(struct builder *builder, const struct term *term);
struct ir_value lower_foreach(struct builder *builder, const struct term *term);
struct ir_value lower_try(struct builder *builder, const struct term *term);
struct ir_value lower_jump(struct builder *builder, const struct term *term);

/* lower.c */
struct ir_function *lowered_function(struct builder *builder, struct callee *callee);

/* entry.c */
/* The hidden arrays that carry a handler's @entry values. */
struct entry_store {
    struct ir_global *depth;   /* NULL where calls cannot nest */
    struct ir_global **values; /* one for each of handler->saved */
};

struct entry_store entry_store_create(struct ir_program *program, const struct checked_handler *handler);
void lower_saving(struct builder *builder, const struct checked_handler *handler, const struct entry_store *store);
void lower_restoring(struct builder *builder, const struct checked_handler *handler, const struct entry_store *store);

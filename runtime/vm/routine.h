/*
 * A function in the form that the interpreter runs: one flat list of steps, whose operands are all indexes into a
 * frame that holds the registers and then the constants.
 */
#pragma once

#include "runtime/vm/machine.h"

enum step_code {
    STEP_ARITHMETIC,                                      /* plus the operator */
    STEP_BRANCH = STEP_ARITHMETIC + OP_GREATER_EQUAL + 1, /* likewise */
    STEP_JUMP = STEP_BRANCH + OP_GREATER_EQUAL + 1,
    STEP_MOVE_NUMBER,
    STEP_MOVE_STRING,
    STEP_RELEASE,     /* of a string that will not be read again, so that its other owner can append in place */
    STEP_LOAD_NUMBER, /* these five are for scalars that are never in the kernel */
    STEP_LOAD_STRING,
    STEP_STORE_NUMBER,
    STEP_STORE_STRING,
    STEP_ADD_NUMBER,
    STEP_TICK,
    STEP_NEXT,
    STEP_CALL,
    STEP_RETURN,
    STEP_OTHER, /* calls `run` */
};

struct step;

/* False if it has thrown; the result is then untouched. */
typedef bool step_function(struct vm *vm, const struct step *step, union value *frame);

struct step {
    enum step_code code;
    int result; /* always a place in the frame */
    int a, b;   /* the first two operands */
    const struct step *targets[2];
    step_function *run;
    struct variable *variable;

    const struct ir_instruction *source;
    const int *operands;
    unsigned wildcards;
    bool takes_left;          /* a concatenation is the last to read its left operand */
    const struct step *store; /* for a concatenation, a store that overwrites a string before it can be read */
    const struct step *on_error;
};

struct routine {
    const struct ir_function *function;
    const struct step *steps;
    GArray *frame;     /* of union value: its first contents */
    GArray *strings;   /* of int: the registers that own a string */
    GArray *iterators; /* likewise */
};

/* A function that is running. */
struct call {
    const struct routine *routine;
    const struct step *caller; /* NULL for the handler */
    size_t base;               /* of its frame, in vm->registers */
    uint32_t nesting;
};

static inline bool is_concatenation(const struct ir_instruction *instruction)
{
    return instruction->opcode == IR_PRIMITIVE && instruction->primitive->id == PRIMITIVE_concat;
}

/* Translates the function the first time that it is asked for. */
const struct routine *routine_of(struct vm *vm, const struct ir_function *function);
void routine_destroy(struct routine *routine);

/* steps.c: the function for an instruction that has no step code of its own. */
step_function *step_function_of(const struct ir_instruction *instruction);

/* Questions that the passes and the back end ask of instructions and functions. */
#pragma once

#include "lang/ir/ir.h"

/* `break` leaves only the current block. */
#define FOR_EACH_INSTRUCTION(name, function)                       \
    FOR_EACH (struct ir_block *, name##_block, (function)->blocks) \
        FOR_EACH (struct ir_instruction *, name, name##_block->instructions)

/* The blocks that an instruction can lead to: its catch, then its targets. */
#define FOR_EACH_EXIT(name, instruction)                                                        \
    for (unsigned name##_index = 0; name##_index < 3; name##_index++)                           \
        for (struct ir_block *name = /* NOLINT(bugprone-macro-parentheses) */                   \
             name##_index ? (instruction)->targets[name##_index - 1] : (instruction)->on_error; \
             name; (name) = NULL)

static inline struct ir_instruction *ir_terminator(const struct ir_block *block)
{
    return block->instructions->pdata[block->instructions->len - 1];
}

static inline struct ir_register *ir_register_at(const struct ir_function *function, int reg)
{
    return &g_array_index(function->registers, struct ir_register, reg);
}

static inline bool ir_is_primitive(const struct ir_instruction *instruction, enum primitive_id id)
{
    return instruction->opcode == IR_PRIMITIVE && instruction->primitive->id == id;
}

/* Whether it is a primitive with any of these flags. */
static inline bool ir_has_flag(const struct ir_instruction *instruction, unsigned flags)
{
    return instruction->opcode == IR_PRIMITIVE && (instruction->primitive->flags & flags);
}

/* Other hooks can fire in an interrupt, or on behalf of another task. */
static inline bool hook_is_raised_by_task(enum hook hook)
{
    return hook == HOOK_SYSCALL || hook == HOOK_UPROBE || hook == HOOK_URETPROBE;
}

/* Whether a handler that touches it should run without interruption. */
static inline bool global_needs_cpu(const struct ir_global *global)
{
    return global->needs_lock || global->is_kept_by_cpu;
}

static inline bool is_in_script(struct location location)
{
    return location.source && !location.source->is_library;
}

static inline bool ir_same_value(struct ir_value a, struct ir_value b)
{
    return a.kind == VALUE_REGISTER && b.kind == VALUE_REGISTER && a.reg == b.reg;
}

/* The global that it touches, or NULL. */
struct ir_global *ir_accessed_global(const struct ir_instruction *instruction);
bool ir_reads_global(const struct ir_instruction *instruction);
bool ir_writes_global(const struct ir_instruction *instruction);
/* `<<<`, or `+=` with its result unused. */
bool ir_is_addition(const struct ir_instruction *instruction);
bool ir_has_wildcard(const struct ir_instruction *instruction);
bool ir_may_throw(const struct ir_instruction *instruction);
/* Whether anything outside the hit can tell that it ran. */
bool ir_has_effect(const struct ir_instruction *instruction);

unsigned ir_size(const struct ir_function *function);
/* For each register, its only definition; NULL for parameters and those with several. Free with g_free. */
struct ir_instruction **ir_sole_definitions(const struct ir_function *function);
/* Appends where control can go from the block: its catches, then its targets, last first. */
void ir_successors(const struct ir_block *block, GPtrArray *successors);
/* For each block, whether it can be reached from `start`. Blocks in `stops` (may be NULL) are reached, but not left. */
bool *ir_reachable(const struct ir_function *function, struct ir_block *start, const bool *stops);
/* Appends the functions that are called from those in the list, or from them, and are not in it yet. */
void ir_add_callees(GPtrArray *functions);
/* The function, then all that it calls. */
GPtrArray *ir_with_callees(struct ir_function *function);
/* The same for all kernel handlers. */
GPtrArray *ir_kernel_functions(const struct ir_program *program);
/* The same for the rests of handed-off handlers. */
GPtrArray *ir_rest_functions(const struct ir_program *program);
/* What the interpreter runs: those, user-space handlers, and all that they call. */
GPtrArray *ir_user_functions(const struct ir_program *program);
/* For each global, whether the function or one that it calls reads it. */
bool *ir_globals_read(const struct ir_program *program, struct ir_function *root);

enum global_use {
    READS = 1 << 0,
    ADDS = 1 << 1,
    SAMPLES = 1 << 2,
    ASSIGNS = 1 << 3, /* or deletes */
    WRITES = ADDS | SAMPLES | ASSIGNS,
};

/* For each global, how the functions use it. Takes the list. */
uint8_t *ir_global_uses(const struct ir_program *program, GPtrArray *functions);

#include "lang/ir/query.h"

struct ir_global *ir_accessed_global(const struct ir_instruction *instruction)
{
    return instruction->opcode >= IR_LOAD && instruction->opcode <= IR_ITERATE ? instruction->global : NULL;
}

bool ir_is_addition(const struct ir_instruction *instruction)
{
    return instruction->opcode == IR_SAMPLE || (instruction->opcode == IR_ADD && instruction->result == NO_REGISTER);
}

bool ir_writes_global(const struct ir_instruction *instruction)
{
    enum ir_opcode opcode = instruction->opcode;
    return opcode == IR_STORE || opcode == IR_ADD || opcode == IR_SAMPLE || opcode == IR_DELETE;
}

bool ir_reads_global(const struct ir_instruction *instruction)
{
    if (instruction->opcode == IR_ADD)
        return instruction->result != NO_REGISTER;
    return ir_accessed_global(instruction) && !ir_writes_global(instruction);
}

bool ir_has_wildcard(const struct ir_instruction *instruction)
{
    for (unsigned i = 0; i < instruction->global->key_count; i++)
        if (instruction->operands[i].kind == VALUE_NONE)
            return true;
    return false;
}

bool ir_may_throw(const struct ir_instruction *instruction)
{
    switch (instruction->opcode) {
    case IR_PRIMITIVE:
        return (instruction->primitive->flags & MAY_FAIL) || instruction->primitive->places == PLACES_USER ||
               instruction->primitive->places == PLACES_KERNEL;
    case IR_STORE:
    case IR_ADD:
    case IR_SAMPLE:
        return instruction->global->key_count > 0;
    case IR_EXTRACT:
        return instruction->extractor != EXTRACT_COUNT && instruction->extractor != EXTRACT_SUM;
    case IR_CALL:
    case IR_TICK:
    case IR_BUCKET:
    case IR_HISTOGRAM:
    case IR_THROW:
        return true;
    default:
        return false;
    }
}

bool ir_has_effect(const struct ir_instruction *instruction)
{
    if (ir_writes_global(instruction))
        return instruction->global->class != CLASS_HIT;
    if (ir_is_primitive(instruction, PRIMITIVE_select_site) || ir_is_primitive(instruction, PRIMITIVE_random))
        return false;
    return ir_has_flag(instruction, HAS_EFFECT) || instruction->opcode == IR_PRINT ||
           instruction->opcode == IR_HAND_OFF;
}

unsigned ir_size(const struct ir_function *function)
{
    unsigned size = 0;
    FOR_EACH (struct ir_block *, block, function->blocks)
        size += block->instructions->len;
    return size;
}

struct ir_instruction **ir_sole_definitions(const struct ir_function *function)
{
    struct ir_instruction **definitions = g_new0(struct ir_instruction *, function->registers->len + 1);
    g_autofree bool *defined = g_new0(bool, function->registers->len + 1);
    memset(defined, true, function->parameter_count);
    FOR_EACH_INSTRUCTION (instruction, function) {
        if (instruction->result == NO_REGISTER)
            continue;
        definitions[instruction->result] = defined[instruction->result] ? NULL : instruction;
        defined[instruction->result] = true;
    }
    return definitions;
}

void ir_successors(const struct ir_block *block, GPtrArray *successors)
{
    const struct ir_block *last_catch = NULL;
    FOR_EACH (struct ir_instruction *, instruction, block->instructions) {
        if (instruction->on_error && instruction->on_error != last_catch) {
            last_catch = instruction->on_error;
            g_ptr_array_add(successors, instruction->on_error);
        }
    }
    for (int i = 1; i >= 0; i--)
        if (ir_terminator(block)->targets[i])
            g_ptr_array_add(successors, ir_terminator(block)->targets[i]);
}

bool *ir_reachable(const struct ir_function *function, struct ir_block *start, const bool *stops)
{
    bool *reached = g_new0(bool, function->blocks->len);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending, start);
    while (pending->len) {
        const struct ir_block *block = g_ptr_array_steal_index(pending, pending->len - 1);
        if (reached[block->index])
            continue;
        reached[block->index] = true;
        if (!stops || !stops[block->index])
            ir_successors(block, pending);
    }
    return reached;
}

void ir_add_callees(GPtrArray *functions)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    FOR_EACH (struct ir_function *, function, functions)
        g_hash_table_add(listed, function);
    FOR_EACH (struct ir_function *, function, functions)
        FOR_EACH_INSTRUCTION (instruction, function)
            if (instruction->opcode == IR_CALL && g_hash_table_add(listed, instruction->callee))
                g_ptr_array_add(functions, instruction->callee);
}

GPtrArray *ir_with_callees(struct ir_function *function)
{
    GPtrArray *functions = g_ptr_array_new();
    g_ptr_array_add(functions, function);
    ir_add_callees(functions);
    return functions;
}

GPtrArray *ir_kernel_functions(const struct ir_program *program)
{
    GPtrArray *functions = g_ptr_array_new();
    FOR_EACH (struct ir_handler *, handler, program->handlers)
        if (hook_is_kernel(handler->hook))
            g_ptr_array_add(functions, handler->function);
    ir_add_callees(functions);
    return functions;
}

GPtrArray *ir_rest_functions(const struct ir_program *program)
{
    GPtrArray *functions = g_ptr_array_new();
    FOR_EACH (struct ir_handler *, handler, program->handlers)
        FOR_EACH_INSTRUCTION (instruction, handler->function)
            if (instruction->opcode == IR_HAND_OFF)
                g_ptr_array_add(functions, instruction->callee);
    ir_add_callees(functions);
    return functions;
}

GPtrArray *ir_user_functions(const struct ir_program *program)
{
    GPtrArray *functions = ir_rest_functions(program);
    FOR_EACH (struct ir_handler *, handler, program->handlers)
        if (!hook_is_kernel(handler->hook))
            g_ptr_array_add(functions, handler->function);
    ir_add_callees(functions);
    return functions;
}

bool *ir_globals_read(const struct ir_program *program, struct ir_function *root)
{
    bool *is_read = g_new0(bool, program->globals->len + 1);
    g_autoptr(GPtrArray) functions = ir_with_callees(root);
    FOR_EACH (struct ir_function *, function, functions)
        FOR_EACH_INSTRUCTION (instruction, function)
            if (ir_reads_global(instruction))
                is_read[instruction->global->index] = true;
    return is_read;
}

static unsigned use_of(const struct ir_instruction *access)
{
    unsigned reads = ir_reads_global(access) ? READS : 0;
    if (!ir_writes_global(access))
        return reads;
    return reads | (access->opcode == IR_ADD ? ADDS : access->opcode == IR_SAMPLE ? SAMPLES : ASSIGNS);
}

uint8_t *ir_global_uses(const struct ir_program *program, GPtrArray *functions)
{
    uint8_t *uses = g_new0(uint8_t, program->globals->len + 1);
    FOR_EACH (struct ir_function *, function, functions)
        FOR_EACH_INSTRUCTION (instruction, function)
            if (ir_accessed_global(instruction))
                uses[instruction->global->index] |= use_of(instruction);
    g_ptr_array_unref(functions);
    return uses;
}

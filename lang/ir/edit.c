#include "lang/ir/edit.h"

struct ir_value ir_default(enum type type)
{
    return type == TYPE_STRING ? ir_text("") : ir_number(0);
}

void ir_append_move(struct ir_program *program, struct ir_block *block, int result, struct ir_value value,
                    struct location location)
{
    ir_append(program, block,
              (struct ir_instruction){.opcode = IR_MOVE, .result = result, IR_OPERANDS(value), .location = location});
}

void ir_append_jump(struct ir_program *program, struct ir_block *block, struct ir_block *target)
{
    ir_append(program, block, (struct ir_instruction){.opcode = IR_JUMP, .result = NO_REGISTER, .targets = {target}});
}

void ir_insert(struct ir_program *program, struct ir_block *block, unsigned index, struct ir_instruction instruction)
{
    ir_append(program, block, instruction);
    GPtrArray *instructions = block->instructions;
    g_ptr_array_insert(instructions, (int)index, g_ptr_array_steal_index(instructions, instructions->len - 1));
}

void ir_become_move(struct ir_program *program, struct ir_instruction *instruction, struct ir_value value)
{
    *instruction = (struct ir_instruction){.opcode = IR_MOVE,
                                           .result = instruction->result,
                                           .operand_count = 1,
                                           .operands = arena_copy(program->arena, &value, sizeof value),
                                           .location = instruction->location};
}

struct ir_block *ir_split_block(struct ir_program *program, struct ir_function *function, struct ir_block *block,
                                unsigned index)
{
    struct ir_block *tail = ir_add_block(program, function);
    for (unsigned i = index; i < block->instructions->len; i++)
        g_ptr_array_add(tail->instructions, block->instructions->pdata[i]);
    g_ptr_array_set_size(block->instructions, (int)index);
    return tail;
}

static void move_to_copy(struct ir_block **block, const struct ir_function *into, struct ir_copy copy)
{
    if (*block)
        *block = into->blocks->pdata[copy.first_block + (*block)->index];
}

struct ir_copy ir_copy_body(struct ir_program *program, struct ir_function *into, const struct ir_function *from)
{
    struct ir_copy copy = {(int)into->registers->len, into->blocks->len};
    g_array_append_vals(into->registers, from->registers->data, from->registers->len);
    for (unsigned i = 0; i < from->blocks->len; i++)
        ir_add_block(program, into);
    FOR_EACH_INSTRUCTION (original, from) {
        struct ir_block *block = into->blocks->pdata[copy.first_block + original_block->index];
        struct ir_instruction *instruction = ir_append(program, block, *original);
        if (instruction->result != NO_REGISTER)
            instruction->result += copy.first_register;
        for (unsigned i = 0; i < instruction->operand_count; i++)
            if (instruction->operands[i].kind == VALUE_REGISTER)
                instruction->operands[i].reg += copy.first_register;
        move_to_copy(&instruction->targets[0], into, copy);
        move_to_copy(&instruction->targets[1], into, copy);
        move_to_copy(&instruction->on_error, into, copy);
    }
    return copy;
}

struct ir_function *ir_clone(struct ir_program *program, const struct ir_function *function)
{
    struct ir_function *clone = ir_new_function(program, function->name, function->location);
    clone->result = function->result;
    clone->parameter_count = function->parameter_count;
    clone->is_recursive = function->is_recursive;
    ir_copy_body(program, clone, function);
    return clone;
}

void ir_copy_callees(struct ir_program *program, struct ir_function *function, GPtrArray *copies)
{
    g_autoptr(GHashTable) copy_of = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) callers = g_ptr_array_new();
    g_ptr_array_add(callers, function);
    FOR_EACH (struct ir_function *, caller, callers) {
        FOR_EACH_INSTRUCTION (call, caller) {
            if (call->opcode != IR_CALL)
                continue;
            struct ir_function *copy = g_hash_table_lookup(copy_of, call->callee);
            if (!copy) {
                copy = ir_clone(program, call->callee);
                g_hash_table_insert(copy_of, call->callee, copy);
                g_ptr_array_add(callers, copy);
                g_ptr_array_add(copies, copy);
            }
            call->callee = copy;
        }
    }
}

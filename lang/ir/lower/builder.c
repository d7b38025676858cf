#include "lang/ir/lower/builder.h"

#include <string.h>

struct ir_block *build_block(struct builder *builder)
{
    return ir_add_block(builder->program, builder->function);
}

static void append(struct builder *builder, struct ir_instruction *instruction)
{
    instruction->location = builder->location;
    instruction->on_error = builder->on_error;
    ir_append(builder->program, builder->block, *instruction);
}

struct ir_value build(struct builder *builder, enum type result, struct ir_instruction instruction)
{
    instruction.result = result == TYPE_VOID ? NO_REGISTER : ir_add_register(builder->function, result, NULL);
    append(builder, &instruction);
    return result == TYPE_VOID ? (struct ir_value){0} : ir_reg(instruction.result);
}

void build_end(struct builder *builder, struct ir_instruction instruction, struct ir_block *next)
{
    build(builder, TYPE_VOID, instruction);
    builder->block = next;
}

void build_jump(struct builder *builder, struct ir_block *target, struct ir_block *next)
{
    build_end(builder, (struct ir_instruction){IR_JUMP, .targets = {target}}, next);
}

void build_branch(struct builder *builder, enum ir_operator comparison, struct ir_value left, struct ir_value right,
                  struct ir_block *yes, struct ir_block *no)
{
    build_end(
        builder,
        (struct ir_instruction){IR_BRANCH, IR_OPERANDS(left, right), .operation = comparison, .targets = {yes, no}},
        yes);
}

void build_move(struct builder *builder, int reg, struct ir_value value)
{
    append(builder, &(struct ir_instruction){IR_MOVE, reg, IR_OPERANDS(value)});
}

void build_return(struct builder *builder, struct ir_value value, struct ir_block *next)
{
    enum type result = builder->function->result;
    if (value.kind == VALUE_NONE)
        value = ir_default(result);
    build_end(builder, (struct ir_instruction){IR_RETURN, .operands = &value, .operand_count = result != TYPE_VOID},
              next);
}

struct ir_value build_arithmetic(struct builder *builder, enum ir_operator operation, struct ir_value left,
                                 struct ir_value right)
{
    if ((operation == OP_DIVIDE || operation == OP_MODULO) && (right.kind != VALUE_NUMBER || right.number == 0)) {
        struct ir_block *zero = build_block(builder), *other = build_block(builder);
        build_branch(builder, OP_EQUAL, right, ir_number(0), zero, other);
        build_end(builder, (struct ir_instruction){IR_THROW, IR_OPERANDS(ir_text("division by 0"))}, other);
    }
    return build(builder, TYPE_LONG,
                 (struct ir_instruction){IR_ARITHMETIC, IR_OPERANDS(left, right), .operation = operation});
}

struct ir_value build_primitive(struct builder *builder, enum primitive_id id, struct ir_value *operands,
                                unsigned count)
{
    const struct primitive *primitive = &primitives[id];
    return build(
        builder, type_of_letter(primitive_result(primitive)),
        (struct ir_instruction){IR_PRIMITIVE, .operands = operands, .operand_count = count, .primitive = primitive});
}

struct ir_value build_access(struct builder *builder, enum type result, struct ir_instruction instruction,
                             const struct place *place, const struct ir_value *extra)
{
    struct ir_value operands[MAX_KEYS + 1];
    memcpy(operands, place->keys, sizeof place->keys);
    instruction.global = place->global;
    instruction.operands = operands;
    instruction.operand_count = place->global->key_count;
    if (extra)
        operands[instruction.operand_count++] = *extra;
    return build(builder, result, instruction);
}

struct ir_value build_load(struct builder *builder, const struct place *place)
{
    if (!place->global)
        return ir_reg(place->reg);
    return build_access(builder, place->global->type, (struct ir_instruction){.opcode = IR_LOAD}, place, NULL);
}

void build_store(struct builder *builder, const struct place *place, struct ir_value value)
{
    if (place->global)
        build_access(builder, TYPE_VOID, (struct ir_instruction){.opcode = IR_STORE}, place, &value);
    else
        build_move(builder, place->reg, value);
}

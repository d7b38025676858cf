/*
 * Constant and copy propagation. What a register with a single definition holds is known everywhere, since that
 * definition comes before every use. What the others hold is followed within a block.
 */
#include "lang/ir/optimise.h"

enum {
    LONGEST_FOLDED_TEXT = 256,
};

struct known {
    struct ir_value value;         /* VALUE_NONE if nothing is */
    const struct ir_block *within; /* NULL for everywhere */
    unsigned source_version, version;
    bool is_fixed; /* it has one definition, or is a parameter with none */
};

struct folder {
    struct ir_program *program;
    const struct ir_handler *handler;
    struct known *registers;
    bool changed;
};

static void substitute(struct folder *folder, struct ir_value *operand, const struct ir_block *block)
{
    if (operand->kind != VALUE_REGISTER)
        return;
    const struct known *known = &folder->registers[operand->reg];
    if (known->value.kind == VALUE_NONE || (known->within && known->within != block))
        return;
    if (known->within && known->value.kind == VALUE_REGISTER &&
        folder->registers[known->value.reg].version != known->source_version)
        return;
    *operand = known->value;
    folder->changed = true;
}

static void learn(struct folder *folder, const struct ir_instruction *instruction, const struct ir_block *block)
{
    struct known *known = &folder->registers[instruction->result];
    known->version++;
    known->value = (struct ir_value){0};
    if (instruction->opcode != IR_MOVE || ir_same_value(instruction->operands[0], ir_reg(instruction->result)))
        return;
    known->value = instruction->operands[0];
    known->within = known->is_fixed ? NULL : block;
    if (known->value.kind == VALUE_REGISTER) {
        const struct known *source = &folder->registers[known->value.reg];
        known->source_version = source->version;
        if (!source->is_fixed)
            known->within = block;
    }
}

/* Each of these gives what the instruction comes to, or VALUE_NONE. */

static struct ir_value evaluate_arithmetic(enum ir_operator operation, struct ir_value a, struct ir_value b)
{
    if (b.kind != VALUE_NUMBER)
        return (struct ir_value){0};
    if (a.kind == VALUE_NUMBER)
        return ir_number(ir_evaluate(operation, a.number, b.number));
    bool scales = operation == OP_MULTIPLY || operation == OP_DIVIDE;
    bool ignores_zero = operation <= OP_SUBTRACT || (operation >= OP_OR && operation <= OP_SHIFT_RIGHT);
    return (scales && b.number == 1) || (ignores_zero && b.number == 0) ? a : (struct ir_value){0};
}

static struct ir_value evaluate_concat(struct arena *arena, struct ir_value a, struct ir_value b)
{
    if (a.kind == VALUE_TEXT && !*a.text)
        return b;
    if (b.kind == VALUE_TEXT && !*b.text)
        return a;
    if (a.kind == VALUE_TEXT && b.kind == VALUE_TEXT && strlen(a.text) + strlen(b.text) <= LONGEST_FOLDED_TEXT)
        return ir_text(arena_printf(arena, "%s%s", a.text, b.text));
    return (struct ir_value){0};
}

static struct ir_value shared_site_text(const struct ir_handler *handler, enum site_text which)
{
    for (unsigned site = 1; site < handler->sites->len; site++)
        if (!g_str_equal(ir_site_text(handler, site, which), ir_site_text(handler, 0, which)))
            return (struct ir_value){0};
    return ir_text(ir_site_text(handler, 0, which));
}

static struct ir_value shared_site_number(const struct ir_handler *handler, uint64_t which)
{
    const struct site *first = handler->sites->pdata[0];
    FOR_EACH (const struct site *, site, handler->sites)
        if (which >= SITE_NUMBERS || site->numbers[which] != first->numbers[which])
            return (struct ir_value){0};
    return ir_number(first->numbers[which]);
}

static struct ir_value evaluate_primitive(const struct folder *folder, const struct ir_instruction *instruction)
{
    const struct ir_value *operands = instruction->operands;
    const struct ir_handler *handler = folder->handler;
    if (ir_is_primitive(instruction, PRIMITIVE_concat))
        return evaluate_concat(folder->program->arena, operands[0], operands[1]);
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (operands[i].kind == VALUE_REGISTER)
            return (struct ir_value){0};

    enum primitive_id id = instruction->primitive->id;
    if (id == PRIMITIVE_length)
        return ir_number((int64_t)strlen(operands[0].text));
    if (id == PRIMITIVE_compare) {
        int order = strcmp(operands[0].text, operands[1].text);
        return ir_number(CLAMP(order, -1, 1));
    }
    if (id == PRIMITIVE_hook && handler)
        return ir_number(handler->hook);
    if (id == PRIMITIVE_site_text && handler && handler->sites->len)
        return shared_site_text(handler, operands[0].number);
    if (id == PRIMITIVE_site_number && handler && handler->sites->len)
        return shared_site_number(handler, operands[0].number);
    return (struct ir_value){0};
}

static void evaluate(struct folder *folder, struct ir_instruction *instruction)
{
    struct ir_value value = {0};
    if (instruction->opcode == IR_ARITHMETIC || instruction->opcode == IR_BRANCH)
        value = evaluate_arithmetic(instruction->operation, instruction->operands[0], instruction->operands[1]);
    else if (instruction->opcode == IR_PRIMITIVE && instruction->result != NO_REGISTER)
        value = evaluate_primitive(folder, instruction);
    if (value.kind == VALUE_NONE)
        return;
    folder->changed = true;
    if (instruction->opcode == IR_BRANCH)
        *instruction = (struct ir_instruction){
            .opcode = IR_JUMP, .result = NO_REGISTER, .targets = {instruction->targets[!value.number]}};
    else
        ir_become_move(folder->program, instruction, value);
}

/* `t = a < b; if (t != 0)` becomes `if (a < b)`. */
static void fuse_comparison(struct folder *folder, const struct ir_block *block)
{
    struct ir_instruction *branch = ir_terminator(block);
    if (branch->opcode != IR_BRANCH || branch->operation > OP_NOT_EQUAL || block->instructions->len < 2 ||
        branch->operands[1].kind != VALUE_NUMBER || branch->operands[1].number != 0)
        return;
    const struct ir_instruction *test = block->instructions->pdata[block->instructions->len - 2];
    struct ir_value tested = ir_reg(test->result);
    if (test->opcode != IR_ARITHMETIC || test->operation < OP_EQUAL || !ir_same_value(branch->operands[0], tested) ||
        ir_same_value(test->operands[0], tested) || ir_same_value(test->operands[1], tested))
        return;
    if (branch->operation == OP_EQUAL) {
        struct ir_block *if_false = branch->targets[0];
        branch->targets[0] = branch->targets[1];
        branch->targets[1] = if_false;
    }
    branch->operation = test->operation;
    branch->operands[0] = test->operands[0];
    branch->operands[1] = test->operands[1];
    folder->changed = true;
}

bool fold(struct ir_program *program, struct ir_function *function, const struct ir_handler *handler)
{
    g_autofree struct known *registers = g_new0(struct known, function->registers->len + 1);
    g_autofree struct ir_instruction **definitions = ir_sole_definitions(function);
    for (unsigned reg = 0; reg < function->registers->len; reg++)
        registers[reg].is_fixed = definitions[reg] || reg < function->parameter_count;
    FOR_EACH_INSTRUCTION (instruction, function)
        if (instruction->result != NO_REGISTER && !definitions[instruction->result])
            registers[instruction->result].is_fixed = false;

    struct folder folder = {program, handler, registers, false};
    FOR_EACH (struct ir_block *, block, function->blocks) {
        FOR_EACH (struct ir_instruction *, instruction, block->instructions) {
            for (unsigned i = 0; i < instruction->operand_count; i++)
                substitute(&folder, &instruction->operands[i], block);
            evaluate(&folder, instruction);
            if (instruction->result != NO_REGISTER)
                learn(&folder, instruction, block);
        }
        fuse_comparison(&folder, block);
    }
    return folder.changed;
}

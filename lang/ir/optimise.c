#include "lang/ir/optimise.h"

#include "lang/ir/liveness.h"

enum {
    MAX_ROUNDS = 12,
};

void initialise_registers(struct ir_program *program, struct ir_function *function)
{
    simplify_flow(function);
    struct ir_block *body = function->blocks->pdata[0], *entry = ir_add_block(program, function);
    ir_append_jump(program, entry, body);
    struct liveness *liveness = liveness_create(function);
    const GArray *live = liveness_at_start(liveness, body);
    for (unsigned i = 0; i < live->len; i++) {
        int reg = g_array_index(live, int, i);
        enum type type = ir_register_type(function, reg);
        if (reg >= (int)function->parameter_count && type != TYPE_ITERATOR)
            ir_insert(program, entry, entry->instructions->len - 1,
                      (struct ir_instruction){.opcode = IR_MOVE, .result = reg, IR_OPERANDS(ir_default(type))});
    }
    liveness_destroy(liveness);
    body->index = entry->index;
    entry->index = 0;
    function->blocks->pdata[body->index] = body;
    function->blocks->pdata[0] = entry;
}

static void renumber(int *reg, int *numbers, const struct ir_function *function, GArray *kept)
{
    if (!numbers[*reg]) {
        g_array_append_val(kept, *ir_register_at(function, *reg));
        numbers[*reg] = (int)kept->len;
    }
    *reg = numbers[*reg] - 1;
}

static void drop_unused_registers(struct ir_function *function)
{
    g_autofree int *numbers = g_new0(int, function->registers->len + 1);
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(struct ir_register));
    for (int i = 0; i < (int)function->parameter_count; i++)
        renumber(&(int){i}, numbers, function, kept);
    FOR_EACH_INSTRUCTION (instruction, function) {
        for (unsigned i = 0; i < instruction->operand_count; i++)
            if (instruction->operands[i].kind == VALUE_REGISTER)
                renumber(&instruction->operands[i].reg, numbers, function, kept);
        if (instruction->result != NO_REGISTER)
            renumber(&instruction->result, numbers, function, kept);
    }
    g_array_append_vals(g_array_set_size(function->registers, 0), kept->data, kept->len);
}

void optimise(struct ir_program *program, struct ir_function *function, const struct ir_handler *handler)
{
    simplify_flow(function);
    /* Before folding, which would make `t = f(); x = t` too tangled to join. */
    remove_dead_code(function);
    bool changed = true;
    for (int round = 0; changed && round < MAX_ROUNDS; round++) {
        changed = fold(program, function, handler);
        changed |= simplify_flow(function);
        changed |= remove_dead_code(function);
    }
    drop_unused_registers(function);
}

/* Removes what nothing reads. */
#include "lang/ir/liveness.h"
#include "lang/ir/optimise.h"

static bool is_removable(const struct ir_instruction *instruction)
{
    switch (instruction->opcode) {
    case IR_PRIMITIVE:
        return !ir_has_flag(instruction, HAS_EFFECT | MAY_FAIL);
    case IR_EXTRACT:
        return !ir_may_throw(instruction);
    case IR_MOVE:
    case IR_ARITHMETIC:
    case IR_FORMAT:
    case IR_CAUGHT:
    case IR_LOAD:
    case IR_CONTAINS:
    case IR_ITEM:
        return true;
    default:
        return false;
    }
}

static bool is_dead(const struct ir_instruction *instruction, const struct liveness *liveness)
{
    if (instruction->opcode == IR_MOVE && ir_same_value(instruction->operands[0], ir_reg(instruction->result)))
        return true;
    return is_removable(instruction) &&
           (instruction->result == NO_REGISTER || !liveness_has(liveness, instruction->result));
}

/* `t = f(); x = t` becomes `x = f()`, if that was the last use of t. */
static bool absorb_move(struct ir_instruction *previous, const struct ir_instruction *move,
                        const struct liveness *liveness)
{
    if (move->opcode != IR_MOVE || !ir_same_value(move->operands[0], ir_reg(previous->result)) ||
        liveness_has(liveness, previous->result))
        return false;
    previous->result = move->result;
    return true;
}

static bool sweep_block(struct ir_block *block, struct liveness *liveness)
{
    struct ir_instruction **instructions = (struct ir_instruction **)block->instructions->pdata;
    unsigned first_kept = block->instructions->len;
    liveness_start(liveness, block);
    for (unsigned i = first_kept; i-- > 0;) {
        struct ir_instruction *instruction = instructions[i];
        if (is_dead(instruction, liveness) || (i > 0 && absorb_move(instructions[i - 1], instruction, liveness)))
            continue;
        if (instruction->opcode == IR_ADD && instruction->result != NO_REGISTER &&
            !liveness_has(liveness, instruction->result))
            instruction->result = NO_REGISTER;
        liveness_step_back(liveness, instruction);
        instructions[--first_kept] = instruction;
    }
    g_ptr_array_remove_range(block->instructions, 0, first_kept);
    return first_kept > 0;
}

bool remove_dead_code(struct ir_function *function)
{
    struct liveness *liveness = liveness_create(function);
    bool changed = false;
    FOR_EACH (struct ir_block *, block, function->blocks)
        changed |= sweep_block(block, liveness);
    liveness_destroy(liveness);
    return changed;
}

bool remove_unread_hit_stores(const struct ir_program *program, const struct ir_handler *handler)
{
    g_autofree bool *is_read = ir_globals_read(program, handler->function);
    bool changed = false;
    FOR_EACH (struct ir_block *, block, handler->function->blocks) {
        for (unsigned i = block->instructions->len; i-- > 0;) {
            const struct ir_instruction *store = block->instructions->pdata[i];
            if (store->opcode == IR_STORE && store->global->class == CLASS_HIT && !is_read[store->global->index]) {
                g_ptr_array_remove_index(block->instructions, i);
                changed = true;
            }
        }
    }
    return changed;
}

/* Simplifies a function's graph of blocks. */
#include "lang/ir/optimise.h"

enum {
    MAX_HOPS = 64, /* also ends an empty endless loop */
};

static bool skip_empty_blocks(struct ir_block **target)
{
    const struct ir_block *before = *target;
    for (int hops = 0; *target && hops < MAX_HOPS; hops++) {
        if ((*target)->instructions->len > 1 || ir_terminator(*target)->opcode != IR_JUMP)
            break;
        *target = ir_terminator(*target)->targets[0];
    }
    return *target != before;
}

/* The comparison's result, if the block is only a branch on `reg` and a number; else -1. */
static int outcome(const struct ir_block *block, int reg, int64_t number)
{
    const struct ir_instruction *branch = ir_terminator(block);
    if (block->instructions->len > 1 || branch->opcode != IR_BRANCH ||
        !ir_same_value(branch->operands[0], ir_reg(reg)) || branch->operands[1].kind != VALUE_NUMBER)
        return -1;
    return (int)ir_evaluate(branch->operation, number, branch->operands[1].number);
}

/* `x = 1; goto test` goes straight to where the test would: that is how && and inlined predicates end. */
static bool skip_known_branch(struct ir_block *block)
{
    struct ir_instruction *jump = ir_terminator(block);
    if (jump->opcode != IR_JUMP || block->instructions->len < 2)
        return false;
    const struct ir_instruction *move = block->instructions->pdata[block->instructions->len - 2];
    if (move->opcode != IR_MOVE || move->operands[0].kind != VALUE_NUMBER)
        return false;
    int holds = outcome(jump->targets[0], move->result, move->operands[0].number);
    if (holds >= 0)
        jump->targets[0] = ir_terminator(jump->targets[0])->targets[!holds];
    return holds >= 0;
}

static bool shorten_jumps(struct ir_function *function)
{
    bool changed = false;
    FOR_EACH (struct ir_block *, block, function->blocks) {
        FOR_EACH (struct ir_instruction *, instruction, block->instructions)
            if (!ir_may_throw(instruction))
                instruction->on_error = NULL;
        struct ir_instruction *last = ir_terminator(block);
        changed |= skip_empty_blocks(&last->targets[0]);
        changed |= skip_empty_blocks(&last->targets[1]);
        if (last->opcode == IR_BRANCH && last->targets[0] == last->targets[1]) {
            *last = (struct ir_instruction){.opcode = IR_JUMP, .result = NO_REGISTER, .targets = {last->targets[0]}};
            changed = true;
        }
        changed |= skip_known_branch(block);
    }
    return changed;
}

/* Leaves the reachable blocks, in reverse postorder. */
static void order_blocks(struct ir_function *function)
{
    enum {
        UNSEEN,
        OPEN,
        FINISHED
    };
    g_autofree uint8_t *states = g_new0(uint8_t, function->blocks->len);
    g_autoptr(GPtrArray) pending = g_ptr_array_new(), successors = g_ptr_array_new(), finished = g_ptr_array_new();
    g_ptr_array_add(pending, function->blocks->pdata[0]);
    while (pending->len) {
        struct ir_block *block = pending->pdata[pending->len - 1];
        if (states[block->index] != UNSEEN) {
            if (states[block->index] == OPEN)
                g_ptr_array_add(finished, block);
            states[block->index] = FINISHED;
            g_ptr_array_set_size(pending, (int)pending->len - 1);
            continue;
        }
        states[block->index] = OPEN;
        ir_successors(block, successors);
        while (successors->len) {
            struct ir_block *successor = g_ptr_array_steal_index(successors, successors->len - 1);
            if (states[successor->index] == UNSEEN)
                g_ptr_array_add(pending, successor);
        }
    }
    g_ptr_array_set_size(function->blocks, (int)finished->len);
    FOR_EACH (struct ir_block *, block, finished) {
        block->index = finished->len - 1 - block_index;
        function->blocks->pdata[block->index] = block;
    }
}

/* A block that is entered only by a jump becomes part of the block that jumps. */
static bool join_chains(struct ir_function *function)
{
    g_autofree unsigned *entries = g_new0(unsigned, function->blocks->len);
    g_autoptr(GPtrArray) successors = g_ptr_array_new();
    FOR_EACH (struct ir_block *, block, function->blocks)
        ir_successors(block, successors);
    FOR_EACH (struct ir_block *, successor, successors)
        entries[successor->index]++;
    entries[0]++;

    bool changed = false;
    FOR_EACH (struct ir_block *, block, function->blocks) {
        while (entries[block->index] && ir_terminator(block)->opcode == IR_JUMP) {
            const struct ir_block *next = ir_terminator(block)->targets[0];
            if (entries[next->index] != 1 || next == block)
                break;
            g_ptr_array_set_size(block->instructions, (int)block->instructions->len - 1);
            g_ptr_array_extend(block->instructions, next->instructions, NULL, NULL);
            entries[next->index] = 0;
            changed = true;
        }
    }
    return changed;
}

bool simplify_flow(struct ir_function *function)
{
    /* Lowering may leave blocks that are unreachable and unfinished. */
    order_blocks(function);
    bool changed = shorten_jumps(function);
    order_blocks(function);
    if (!join_chains(function))
        return changed;
    order_blocks(function);
    return true;
}

#include "lang/ir/liveness.h"

#include <string.h>

struct liveness {
    size_t words;       /* in a set of registers */
    uint64_t *on_entry; /* a set for each block */
    uint64_t *now;
};

static uint64_t *entry_set(const struct liveness *liveness, const struct ir_block *block)
{
    return liveness->on_entry + block->index * liveness->words;
}

static void include_block(struct liveness *liveness, const struct ir_block *block)
{
    for (size_t i = 0; block && i < liveness->words; i++)
        liveness->now[i] |= entry_set(liveness, block)[i];
}

void liveness_start(struct liveness *liveness, const struct ir_block *block)
{
    memset(liveness->now, 0, liveness->words * sizeof(uint64_t));
    if (!block->instructions->len)
        return;
    const struct ir_instruction *last = block->instructions->pdata[block->instructions->len - 1];
    include_block(liveness, last->targets[0]);
    include_block(liveness, last->targets[1]);
}

void liveness_step_back(struct liveness *liveness, const struct ir_instruction *instruction)
{
    if (instruction->result != NO_REGISTER)
        liveness->now[instruction->result / 64] &= ~(1ULL << instruction->result % 64);
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == VALUE_REGISTER)
            liveness->now[instruction->operands[i].reg / 64] |= 1ULL << instruction->operands[i].reg % 64;
    if (instruction->opcode != IR_MOVE)
        include_block(liveness, instruction->on_error);
}

bool liveness_has(const struct liveness *liveness, int reg)
{
    return liveness->now[reg / 64] >> reg % 64 & 1;
}

struct liveness *liveness_create(const struct ir_function *function)
{
    struct liveness *liveness = g_new(struct liveness, 1);
    liveness->words = function->registers->len / 64 + 1;
    size_t size = liveness->words * sizeof(uint64_t);
    liveness->on_entry = g_malloc0_n(function->blocks->len, size);
    liveness->now = g_malloc(size);
    for (bool changed = true; changed;) {
        changed = false;
        for (guint index = function->blocks->len; index--;) {
            const struct ir_block *block = function->blocks->pdata[index];
            liveness_start(liveness, block);
            for (guint i = block->instructions->len; i--;)
                liveness_step_back(liveness, block->instructions->pdata[i]);
            changed |= memcmp(entry_set(liveness, block), liveness->now, size) != 0;
            memcpy(entry_set(liveness, block), liveness->now, size);
        }
    }
    return liveness;
}

void liveness_destroy(struct liveness *liveness)
{
    g_free(liveness->on_entry);
    g_free(liveness->now);
    g_free(liveness);
}

#include "runtime/vm/backlog.h"

struct waiting_change {
    enum ir_opcode opcode;
    uint32_t hash;
    union value operand, keys[MAX_KEYS];
};

void backlog_add(struct backlog *backlog, struct table *table, enum ir_opcode opcode, const union value *keys,
                 union value operand)
{
    if (!backlog->changes)
        backlog->changes = g_new(struct waiting_change, BACKLOG_CHANGES);
    struct waiting_change *change = &backlog->changes[backlog->count++];
    change->opcode = opcode;
    change->hash = table_hash(table, keys);
    table_prefetch(table, change->hash);
    keys_copy(table->global, change->keys, keys);
    change->operand = operand;
    if (table->global->type == TYPE_STRING)
        string_retain(operand.string);
    if (backlog->count == BACKLOG_CHANGES)
        backlog_settle(backlog, table);
}

void backlog_settle(struct backlog *backlog, struct table *table)
{
    const struct ir_global *global = table->global;
    for (unsigned i = 0; i < backlog->count; i++) {
        const struct waiting_change *change = &backlog->changes[i];
        element_change(global, &table_obtain(table, change->keys, change->hash, SIZE_MAX)->value, change->opcode,
                       change->operand);
        keys_release(global, change->keys);
        if (global->type == TYPE_STRING)
            string_release(change->operand.string);
    }
    backlog->count = 0;
}

/*
 * Changes to a large array that wait to be made together. Each would stall on a cache miss in the array's index; in a
 * batch, the misses overlap. A change waits only if it cannot fail, and any other use of the array settles them first.
 */
#pragma once

#include "runtime/vm/table.h"

enum {
    BACKLOG_CHANGES = 32,
    BACKLOG_FEWEST_ELEMENTS = 1 << 15, /* a smaller array's index stays in the cache */
};

struct backlog {
    unsigned count;
    struct waiting_change *changes; /* NULL until the first */
};

/* Whether the table can take a whole batch of new elements as it is. */
static inline bool backlog_suits(const struct table *table, uint64_t capacity)
{
    return table->count >= BACKLOG_FEWEST_ELEMENTS && table->room - table->end >= BACKLOG_CHANGES &&
           (uint64_t)table->count + BACKLOG_CHANGES <= capacity;
}

/* `opcode` and `operand` are as for element_change. Keys and operand are borrowed. */
void backlog_add(struct backlog *backlog, struct table *table, enum ir_opcode opcode, const union value *keys,
                 union value operand);
void backlog_settle(struct backlog *backlog, struct table *table);

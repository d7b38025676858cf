/* Counts and sums by key, kept apart from an array: what was deleted from it, or what an export is made of. */
#pragma once

#include "runtime/vm/vm.h"

struct ledger_entry {
    const struct ir_global *global;
    int64_t count, sum; /* a plain number is both */
    union value keys[];
};

struct ledger {
    const struct ir_global *global;
    GPtrArray *entries; /* oldest first */
    GHashTable *index;
};

struct ledger *ledger_create(const struct ir_global *global);
void ledger_destroy(struct ledger *ledger);
void ledger_clear(struct ledger *ledger);

void ledger_add(struct ledger *ledger, const union value *keys, int64_t count, int64_t sum);
/* An element_visitor, whose context is a ledger. */
void ledger_add_element(void *context, const union value *keys, union value value);

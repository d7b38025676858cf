/*
 * An array's elements: a hash table that keeps them in the order of insertion. They lie in one block of rows, and
 * an open-addressed index points into it. A removal leaves a hole, and holes are closed when the block is full.
 */
#pragma once

#include "runtime/vm/element.h"

struct row {
    uint32_t hash;
    bool is_used;
    union value value;
    union value keys[];
};

struct table {
    const struct ir_global *global;
    size_t row_size;
    char *rows;
    uint32_t first, end, room; /* the oldest row, one past the newest, and how many fit */
    uint32_t count;
    struct slot *slots;
    uint32_t slot_count; /* a power of two */
};

void table_init(struct table *table, const struct ir_global *global);
/* Removes every element, and frees all memory. */
void table_clear(struct table *table);

uint32_t table_hash(const struct table *table, const union value *keys);
struct row *table_find(const struct table *table, const union value *keys, uint32_t hash);
/* Finds the row, or adds one with a blank value, which may move the others. NULL if that would pass the limit. */
struct row *table_obtain(struct table *table, const union value *keys, uint32_t hash, size_t memory_limit);
/* Starts to bring what finding this hash will read into the cache. The table must not be empty. */
void table_prefetch(const struct table *table, uint32_t hash);
/* Other rows stay where they are. */
void table_remove(struct table *table, struct row *row);

/* Whether the row has these keys, apart from those whose bit is set in `wildcards`. */
bool table_row_matches(const struct table *table, const struct row *row, const union value *keys, unsigned wildcards);

/* The row after this one, or with NULL the oldest; NULL at the end. */
static inline struct row *table_next(const struct table *table, const struct row *row)
{
    size_t offset = row ? (size_t)((const char *)row - table->rows) + table->row_size : table->first * table->row_size;
    for (; offset < table->end * table->row_size; offset += table->row_size)
        if (((struct row *)(table->rows + offset))->is_used)
            return (struct row *)(table->rows + offset);
    return NULL;
}

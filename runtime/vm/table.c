#include "runtime/vm/table.h"

#include <string.h>
#include <sys/auxv.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FEWEST_SLOTS = 8,
};

struct slot {
    uint32_t hash;
    uint32_t row; /* from 1; 0 if the slot is free */
};

/* Random, because traced programs choose the keys. */
static uint64_t seed;

static size_t aggregate_size(const struct ir_global *global)
{
    return sizeof(struct aggregate) + global->histogram.buckets * sizeof(uint64_t);
}

union value element_create(const struct ir_global *global)
{
    if (global->type == TYPE_STRING)
        return (union value){.string = string_retain(empty_string)};
    if (global->type != TYPE_AGGREGATE)
        return (union value){0};
    size_t size = aggregate_size(global);
    return (union value){.aggregate = memset(value_reallocate(NULL, 0, size), 0, size)};
}

void element_assign(const struct ir_global *global, union value *element, union value borrowed)
{
    if (global->type == TYPE_STRING)
        string_assign(&element->string, string_retain(borrowed.string));
    else if (global->type == TYPE_AGGREGATE)
        memcpy(element->aggregate, borrowed.aggregate, aggregate_size(global));
    else
        *element = borrowed;
}

void element_destroy(const struct ir_global *global, union value element)
{
    if (global->type == TYPE_STRING)
        string_release(element.string);
    else if (global->type == TYPE_AGGREGATE)
        value_free(element.aggregate, aggregate_size(global));
}

void table_init(struct table *table, const struct ir_global *global)
{
    memcpy(&seed, (const void *)getauxval(AT_RANDOM), sizeof seed); /* NOLINT(performance-no-int-to-ptr) */
    *table = (struct table){.global = global, .row_size = sizeof(struct row) + global->key_count * sizeof(union value)};
}

static struct row *row_at(const struct table *table, uint32_t index)
{
    return (struct row *)(table->rows + index * table->row_size);
}

static void release_row(const struct table *table, struct row *row)
{
    for (unsigned i = 0; i < table->global->key_count; i++)
        if (table->global->key_types[i] == TYPE_STRING)
            string_release(row->keys[i].string);
    element_destroy(table->global, row->value);
    row->is_used = false;
}

void table_clear(struct table *table)
{
    for (struct row *row = NULL; (row = table_next(table, row));)
        release_row(table, row);
    value_free(table->rows, table->room * table->row_size);
    value_free(table->slots, table->slot_count * sizeof(struct slot));
    *table = (struct table){.global = table->global, .row_size = table->row_size};
}

uint32_t table_hash(const struct table *table, const union value *keys)
{
    uint64_t hash = seed;
    for (unsigned i = 0; i < table->global->key_count; i++)
        if (table->global->key_types[i] == TYPE_STRING)
            hash = XXH3_64bits_withSeed(keys[i].string->bytes, keys[i].string->length, hash);
        else
            hash = XXH3_64bits_withSeed(&keys[i].number, sizeof keys[i].number, hash);
    return (uint32_t)hash;
}

bool table_row_matches(const struct table *table, const struct row *row, const union value *keys, unsigned wildcards)
{
    for (unsigned i = 0; i < table->global->key_count; i++) {
        if (wildcards >> i & 1 || row->keys[i].number == keys[i].number)
            continue;
        if (table->global->key_types[i] != TYPE_STRING)
            return false;
        const struct string *own = row->keys[i].string, *other = keys[i].string;
        if (own->length != other->length || memcmp(own->bytes, other->bytes, own->length) != 0)
            return false;
    }
    return true;
}

struct row *table_find(const struct table *table, const union value *keys, uint32_t hash)
{
    if (!table->count)
        return NULL;
    for (uint32_t mask = table->slot_count - 1, i = hash & mask; table->slots[i].row; i = (i + 1) & mask)
        if (table->slots[i].hash == hash && table_row_matches(table, row_at(table, table->slots[i].row - 1), keys, 0))
            return row_at(table, table->slots[i].row - 1);
    return NULL;
}

static void index_row(struct table *table, uint32_t index)
{
    uint32_t hash = row_at(table, index)->hash, mask = table->slot_count - 1, i = hash & mask;
    while (table->slots[i].row)
        i = (i + 1) & mask;
    table->slots[i] = (struct slot){hash, index + 1};
}

static void close_holes(struct table *table)
{
    uint32_t kept = 0;
    for (struct row *row = NULL; (row = table_next(table, row)); kept++)
        if (row != row_at(table, kept))
            memcpy(row_at(table, kept), row, table->row_size);
    table->first = 0;
    table->end = kept;
}

static bool make_room(struct table *table, size_t memory_limit)
{
    if (table->count >= table->room - table->room / 4) {
        size_t slots = MAX(2 * (size_t)table->slot_count, FEWEST_SLOTS), room = slots / 4 * 3;
        size_t growth = (slots - table->slot_count) * sizeof(struct slot) + (room - table->room) * table->row_size;
        if (value_memory + growth > memory_limit || slots > UINT32_MAX)
            return false;
        table->rows = value_reallocate(table->rows, table->room * table->row_size, room * table->row_size);
        table->slots =
            value_reallocate(table->slots, table->slot_count * sizeof(struct slot), slots * sizeof(struct slot));
        table->room = room;
        table->slot_count = slots;
    }
    if (table->count != table->end)
        close_holes(table);
    memset(table->slots, 0, table->slot_count * sizeof(struct slot));
    for (uint32_t index = 0; index < table->end; index++) {
        if (index + 16 < table->end)
            __builtin_prefetch(&table->slots[row_at(table, index + 16)->hash & (table->slot_count - 1)], 1);
        index_row(table, index);
    }
    return true;
}

struct row *table_insert(struct table *table, const union value *keys, uint32_t hash, size_t memory_limit)
{
    if (value_memory > memory_limit || (table->end == table->room && !make_room(table, memory_limit)))
        return NULL;
    struct row *row = row_at(table, table->end);
    *row = (struct row){.hash = hash, .is_used = true, .value = element_create(table->global)};
    for (unsigned i = 0; i < table->global->key_count; i++) {
        row->keys[i] = keys[i];
        if (table->global->key_types[i] == TYPE_STRING)
            string_retain(keys[i].string);
    }
    index_row(table, table->end++);
    table->count++;
    return row;
}

void table_remove(struct table *table, struct row *row)
{
    uint32_t mask = table->slot_count - 1, hole = row->hash & mask;
    while (row_at(table, table->slots[hole].row - 1) != row)
        hole = (hole + 1) & mask;
    /* Later slots of the run move up, unless that would put them before their home. */
    for (uint32_t i = (hole + 1) & mask; table->slots[i].row; i = (i + 1) & mask)
        if (((i - table->slots[i].hash) & mask) >= ((i - hole) & mask)) {
            table->slots[hole] = table->slots[i];
            hole = i;
        }
    table->slots[hole].row = 0;
    release_row(table, row);
    table->count--;
    while (table->first < table->end && !row_at(table, table->first)->is_used)
        table->first++;
}

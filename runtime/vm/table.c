#include "runtime/vm/table.h"

#include <string.h>
#include <sys/auxv.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FEWEST_SLOTS = 8,
    USUAL_RUN = 7,   /* a search seldom passes more slots than this */
    ROWS_AHEAD = 32, /* when the index is rebuilt, slots are fetched this far ahead */
};

struct slot {
    uint32_t hash;
    uint32_t row; /* from 1; 0 if the slot is free */
};

/* Random, because traced programs choose the keys. */
static uint64_t seed;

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
    keys_release(table->global, row->keys);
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

static uint64_t string_hash(struct string *string)
{
    if (!string->hash)
        string->hash = XXH3_64bits_withSeed(string->bytes, string->length, seed);
    return string->hash;
}

/* Flattened, so that hashing a word comes down to a few instructions. */
__attribute__((flatten)) uint32_t table_hash(const struct table *table, const union value *keys)
{
    const struct ir_global *global = table->global;
    uint64_t hash = seed;
    for (unsigned i = 0; i < global->key_count; i++) {
        uint64_t word = global->key_types[i] == TYPE_STRING ? string_hash(keys[i].string) : (uint64_t)keys[i].number;
        hash = XXH3_64bits_withSeed(&word, sizeof word, hash);
    }
    return (uint32_t)hash;
}

void table_prefetch(const struct table *table, uint32_t hash)
{
    uint32_t mask = table->slot_count - 1;
    __builtin_prefetch(&table->slots[hash & mask], 1);
    __builtin_prefetch(&table->slots[(hash + USUAL_RUN) & mask], 1);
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

/* The slot of the row with these keys, or else the free one where it belongs. There must be slots. */
static inline struct slot *find_slot(const struct table *table, const union value *keys, uint32_t hash)
{
    for (uint32_t mask = table->slot_count - 1, i = hash & mask;; i = (i + 1) & mask) {
        struct slot *slot = &table->slots[i];
        if (!slot->row || (slot->hash == hash && table_row_matches(table, row_at(table, slot->row - 1), keys, 0)))
            return slot;
    }
}

struct row *table_find(const struct table *table, const union value *keys, uint32_t hash)
{
    uint32_t row = table->count ? find_slot(table, keys, hash)->row : 0;
    return row ? row_at(table, row - 1) : NULL;
}

static void add_slot(struct table *table, struct slot slot)
{
    uint32_t mask = table->slot_count - 1, i = slot.hash & mask;
    while (table->slots[i].row)
        i = (i + 1) & mask;
    table->slots[i] = slot;
}

static void close_holes(struct table *table)
{
    memset(table->slots, 0, table->slot_count * sizeof(struct slot));
    uint32_t kept = 0;
    for (struct row *row = NULL; (row = table_next(table, row)); kept++)
        memmove(row_at(table, kept), row, table->row_size);
    table->first = 0;
    table->end = kept;
    for (uint32_t index = 0; index < kept; index++) {
        if (index + ROWS_AHEAD < kept)
            table_prefetch(table, row_at(table, index + ROWS_AHEAD)->hash);
        add_slot(table, (struct slot){row_at(table, index)->hash, index + 1});
    }
}

static bool grow(struct table *table, size_t memory_limit)
{
    struct table old = *table;
    size_t slot_count = MAX(2 * (size_t)old.slot_count, FEWEST_SLOTS), room = slot_count / 4 * 3;
    size_t growth = (slot_count - old.slot_count) * sizeof(struct slot) + (room - old.room) * old.row_size;
    if (value_memory + growth > memory_limit || slot_count > UINT32_MAX)
        return false;
    size_t slot_bytes = slot_count * sizeof(struct slot);
    table->slots = memset(value_reallocate(NULL, 0, slot_bytes), 0, slot_bytes);
    table->slot_count = slot_count;
    /* In the old index's order, the new one is written almost in sequence. */
    for (uint32_t i = 0; i < old.slot_count; i++)
        if (old.slots[i].row)
            add_slot(table, old.slots[i]);
    value_free(old.slots, old.slot_count * sizeof(struct slot));
    table->rows = value_reallocate(old.rows, old.room * old.row_size, room * old.row_size);
    table->room = room;
    return true;
}

static bool make_room(struct table *table, size_t memory_limit)
{
    bool is_crowded = !table->slots || table->count >= table->room - table->room / 4;
    if (is_crowded && !grow(table, memory_limit))
        return false;
    if (table->count != table->end)
        close_holes(table);
    return true;
}

struct row *table_obtain(struct table *table, const union value *keys, uint32_t hash, size_t memory_limit)
{
    struct slot *slot = table->slots ? find_slot(table, keys, hash) : NULL;
    if (slot && slot->row)
        return row_at(table, slot->row - 1);
    if (value_memory > memory_limit)
        return NULL;
    if (!slot || table->end == table->room) {
        if (!make_room(table, memory_limit))
            return NULL;
        slot = find_slot(table, keys, hash);
    }
    struct row *row = row_at(table, table->end++);
    *slot = (struct slot){hash, table->end};
    *row = (struct row){.hash = hash, .is_used = true, .value = element_create(table->global)};
    keys_copy(table->global, row->keys, keys);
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

#include "runtime/export/ledger.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static guint hash_entry(const void *pointer)
{
    const struct ledger_entry *entry = pointer;
    uint64_t hash = 0;
    for (unsigned i = 0; i < entry->global->key_count; i++) {
        const union value *key = &entry->keys[i];
        hash = entry->global->key_types[i] == TYPE_STRING ? XXH64(key->string->bytes, key->string->length, hash)
                                                          : XXH64(&key->number, sizeof key->number, hash);
    }
    return (guint)hash;
}

static bool keys_equal(enum type type, union value a, union value b)
{
    if (type != TYPE_STRING)
        return a.number == b.number;
    return a.string->length == b.string->length && memcmp(a.string->bytes, b.string->bytes, a.string->length) == 0;
}

static gboolean entries_equal(const void *left, const void *right)
{
    const struct ledger_entry *a = left, *b = right;
    for (unsigned i = 0; i < a->global->key_count; i++)
        if (!keys_equal(a->global->key_types[i], a->keys[i], b->keys[i]))
            return false;
    return true;
}

static void destroy_entry(void *pointer)
{
    struct ledger_entry *entry = pointer;
    for (unsigned i = 0; i < entry->global->key_count; i++)
        if (entry->global->key_types[i] == TYPE_STRING)
            string_release(entry->keys[i].string);
    g_free(entry);
}

struct ledger *ledger_create(const struct ir_global *global)
{
    struct ledger *ledger = g_new(struct ledger, 1);
    *ledger = (struct ledger){global, g_ptr_array_new_with_free_func(destroy_entry),
                              g_hash_table_new(hash_entry, entries_equal)};
    return ledger;
}

void ledger_destroy(struct ledger *ledger)
{
    if (!ledger)
        return;
    g_hash_table_unref(ledger->index);
    g_ptr_array_unref(ledger->entries);
    g_free(ledger);
}

void ledger_clear(struct ledger *ledger)
{
    g_hash_table_remove_all(ledger->index);
    g_ptr_array_set_size(ledger->entries, 0);
}

void ledger_add(struct ledger *ledger, const union value *keys, int64_t count, int64_t sum)
{
    const struct ir_global *global = ledger->global;
    struct ledger_entry *wanted = g_malloc0(sizeof *wanted + global->key_count * sizeof *keys);
    wanted->global = global;
    for (unsigned i = 0; i < global->key_count; i++) {
        wanted->keys[i] = keys[i];
        if (global->key_types[i] == TYPE_STRING)
            string_retain(keys[i].string);
    }
    struct ledger_entry *entry = g_hash_table_lookup(ledger->index, wanted);
    if (entry) {
        destroy_entry(wanted);
    } else {
        entry = wanted;
        g_hash_table_add(ledger->index, entry);
        g_ptr_array_add(ledger->entries, entry);
    }
    entry->count = ir_evaluate(OP_ADD, entry->count, count);
    entry->sum = ir_evaluate(OP_ADD, entry->sum, sum);
}

void ledger_add_element(void *context, const union value *keys, union value value)
{
    struct ledger *ledger = context;
    if (ledger->global->type == TYPE_AGGREGATE)
        ledger_add(ledger, keys, (int64_t)value.aggregate->count, (int64_t)value.aggregate->sum.low);
    else
        ledger_add(ledger, keys, value.number, value.number);
}

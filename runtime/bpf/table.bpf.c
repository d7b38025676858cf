/* Additions to globals that user space holds. */
#include "runtime/bpf/table.h"
#include "runtime/bpf/hit.bpf.h"

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u64));
} tables SEC(".maps");

enum {
    LONGEST_PLAIN_LOOP = 16,
};

struct key_walk {
    const struct packet *key;
    __u64 *other;
    __u64 result;
};

/* A plain loop is quicker, but the verifier of Linux 6.1 follows each of its rounds. */
static __always_inline void walk_key(long (*step)(__u64 index, void *context), struct key_walk *walk)
{
    __u64 count = walk->key->length / sizeof(__u64);
    if (settings.key_mask >= LONGEST_PLAIN_LOOP) {
        bpf_loop(count, step, walk, 0);
        return;
    }
    /* That verifier ends a loop only by a comparison with a constant. */
#pragma nounroll
    for (__u64 index = 0; index < count && masked(index, ~0ULL) <= settings.key_mask; index++)
        step(index, walk);
}

static __always_inline __u64 key_index(__u64 index)
{
    return masked(index, settings.key_mask);
}

static __always_inline long hash_word(__u64 index, void *context)
{
    struct key_walk *walk = context;
    __u64 mixed = (walk->result ^ walk->key->words[key_index(index)]) * 0x9e3779b97f4a7c15;
    walk->result = mixed ^ mixed >> 29;
    return 0;
}

static __always_inline long compare_word(__u64 index, void *context)
{
    struct key_walk *walk = context;
    walk->result |= walk->key->words[key_index(index)] ^ walk->other[key_index(index)];
    return 0;
}

VERIFIED_ONCE long hash_key(const struct packet *key)
{
    if (!key)
        return 0;
    struct key_walk walk = {key, NULL, key->length};
    walk_key(hash_word, &walk);
    return (long)(walk.result * 0xd6e8feb86659fd93 >> 32);
}

VERIFIED_ONCE long add_through_ring(struct slot *slot, const struct packet *key, long amount)
{
    if (!slot || !key)
        return 0;
    start_record(slot, key->words[0], key->length);
    __u64 size = key->length - sizeof(__u64);

    /* In pieces, since the verifier allows a text's worth past any place in a packet. */
    for (__u64 done = 0; done < settings.key_mask * sizeof(__u64) && done < size; done += TEXT_CAPACITY) {
        __u64 piece = at_most(size - done, TEXT_CAPACITY);
        bpf_probe_read_kernel(packet_end(&slot->output), piece, (const char *)&key->words[1] + done);
        slot->output.length += piece;
    }
    return pack_number(&slot->output, amount);
}

/* NULL if it would not fit. The table has spare bytes at its end for the verifier's bound on a key. */
static __always_inline struct table_entry *entry_at(struct table *table, __u64 offset)
{
    if (offset > settings.table_room)
        return NULL;
    return (struct table_entry *)((char *)table->entries + at_most(offset, settings.table_room));
}

static __always_inline struct table_entry *find_entry(struct table *table, __u32 indexed, const struct packet *key)
{
    struct table_entry *entry = entry_at(table, ((indexed & 0xffff) - 1) * sizeof(__u64));
    if (!entry)
        return NULL;
    struct key_walk walk = {key, (__u64 *)((char *)entry + ENTRY_KEY_AT), entry->key_size ^ key->length};
    walk_key(compare_word, &walk);
    return walk.result ? NULL : entry;
}

static __always_inline struct table_entry *new_entry(struct table *table, __u64 way, __u32 tag,
                                                     const struct packet *key)
{
    __u64 used = table->used, size = ENTRY_KEY_AT + key->length;
    struct table_entry *entry = entry_at(table, used);
    if (!entry)
        return NULL;
    *entry = (struct table_entry){key->length, way};
    *(struct aggregate *)(entry + 1) = (struct aggregate){0};
    bpf_probe_read_kernel((char *)entry + ENTRY_KEY_AT, masked(key->length, settings.key_mask * sizeof(__u64)),
                          key->words);
    table->index[masked(way, TABLE_INDEX_SIZE - 1)] = tag | (used / sizeof(__u64) + 1);
    table->used = used + size;
    if (table->used > settings.table_room / 2 && !control.table_is_filling) {
        control.table_is_filling = true;
        wake_reader();
    }
    return entry;
}

VERIFIED_ONCE long add_to_table(struct slot *slot, const struct packet *key, long amount, long with_square)
{
    if (!slot || !key)
        return 0;
    /* The tables belong to the CPU's first slot; a hit that interrupted another has none. */
    __u32 which = slot->hit.slot / SLOTS_PER_CPU * 2 + (slot->epoch & 1);
    struct table *table = slot->hit.slot % SLOTS_PER_CPU ? NULL : bpf_map_lookup_elem(&tables, &which);
    if (!table)
        return add_through_ring(slot, key, amount);

    __u64 hash = hash_key(key), way = masked(hash, TABLE_INDEX_SIZE - TABLE_WAYS);
    __u32 tag = hash & 0xffff0000, indexed = table->index[way];
#pragma nounroll
    for (int i = 1; i < TABLE_WAYS && indexed && (indexed & 0xffff0000) != tag; i++)
        indexed = table->index[masked(++way, TABLE_INDEX_SIZE - 1)];
    struct table_entry *entry = indexed && (indexed & 0xffff0000) == tag ? find_entry(table, indexed, key) : NULL;
    if (!entry)
        entry = new_entry(table, way, tag, key);
    if (!entry)
        return add_through_ring(slot, key, amount);
    aggregate_add((struct aggregate *)(entry + 1), amount);
    if (with_square)
        aggregate_add_square((struct aggregate *)(entry + 1), amount);
    return 0;
}

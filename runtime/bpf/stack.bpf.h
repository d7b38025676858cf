/* The scratch memory that stacks are taken in, and the functions that share it. */
#pragma once

#include "runtime/bpf/runtime.bpf.h"
#include "runtime/bpf/stack_records.h"

enum {
    CACHED_FRAMES = 1024,
    CACHED_REGIONS = 8,
    MAPLE_NODE_WORDS = 32,
};

/* A search of the tree of mappings. */
struct finder {
    __u64 entry;                 /* the node to visit next, which stays at a leaf; 0 for the root */
    __u64 node_first, node_last; /* the addresses that it covers */
    __u64 slot;                  /* what the last node holds for the address: a node, a mapping, or 0 for a gap */
    __u64 slot_first, slot_last;
    __u64 last_reading; /* a hash of what that mapping seemed to be, or 0 */
    __u64 node[MAPLE_NODE_WORDS];
};

/* All that a frame needs, by its pc. */
struct cached_frame {
    __u64 tag, place;
    union rule rule;
    /* The same rule for quick_frames, in bytes: from its register up to the return address, and from there down. */
    __u16 size;
    __u8 bp_below, bx_below; /* 0 if it is not saved */
    __u8 shortcut, kind;
    __u16 caller; /* where in the cache the next frame's entry was last time, in bytes */
};

struct walk {
    struct facts facts;
    __u64 space;
    __u64 generation; /* stands for the address space and the state of its mappings */
    __u64 hash, all_places;
    __u64 window_start, window_words; /* a whole word can be read at the first `window_words` addresses */
    __u64 next_address, last_address; /* of a loop over mappings, pages or probes */
    __u64 regions_generation, sent_generation, region_count, provisional_count;
    __u64 scratch;
    __u64 last_cached; /* where in the cache the last quick frame's entry is, in bytes */
    __u64 obstacle;    /* the enum walk_end for a place that mapping_place could not tell, or 0 */
    struct region regions[CACHED_REGIONS];
    union {
        struct state_record state;
        struct {
            char state_header[offsetof(struct state_record, cursor)];
            struct cursor cursor;
        };
    };
    struct finder finder;
    struct memory_record memory;
    __u64 window[STACK_PAGE / 8 + 1];
    struct stack_record stack;
    struct captured_frame frames[FRAME_CAPACITY];
    struct cached_frame cache[CACHED_FRAMES] __attribute__((aligned(64)));
};

extern const volatile struct stack_settings stack_settings;
extern struct stack_control stack_control;

/* User space sizes it. */
__weak struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, STACK_PAGE);
} stack_ring SEC(".maps");

__weak struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, STACK_COUNTERS);
    __type(key, __u32);
    __type(value, __u64);
} stack_counters SEC(".maps");

/* By slot; user space sizes it. */
__weak struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct walk));
} stack_walks SEC(".maps");

static __always_inline struct walk *walk_of_slot(__u32 slot)
{
    struct walk *walk = bpf_map_lookup_elem(&stack_walks, &slot);
    if (walk)
        walk->stack.record.slot = slot;
    return walk;
}

/* Returns the count before. */
static __always_inline __u64 stack_count(__u32 counter)
{
    __u64 *count = bpf_map_lookup_elem(&stack_counters, &counter);
    return count ? __sync_fetch_and_add(count, 1) : 0;
}

static __always_inline bool walk_send(struct walk *walk, struct record *record, enum record_kind kind, __u64 size,
                                      __u64 flags)
{
    record->kind = kind;
    record->slot = walk->stack.record.slot;
    return !bpf_ringbuf_output(&stack_ring, record, size, flags);
}

static __always_inline long no_stack(struct text *result)
{
    result->length = 0;
    return 0;
}

static __always_inline long stack_token(struct text *result, __u64 id)
{
    __u32 *words = (__u32 *)result->bytes;
    words[0] = TOKEN_STACK << 8 | sizeof id << 16;
    words[1] = id;
    words[2] = id >> 32;
    result->length = STACK_TOKEN_SIZE;
    return 0;
}

long kernel_pid(void);
long kernel_tid(void);

/* stack.bpf.c */
long stack_publish(struct walk *walk, struct text *result);
long stack_hash_words(struct walk *walk, __u32 count);

/* mapping.bpf.c */
long read_facts(struct walk *walk, __u32 list);
long mapping_enter(struct walk *walk);
long mapping_seek(struct walk *walk, __u64 address);
long mapping_describe(struct walk *walk);
long mapping_place(struct walk *walk, __u64 address);

/* Whether an address is mapped. */
static __always_inline bool mapping_find(struct walk *walk, __u64 address)
{
    walk->finder.entry = 0;
    return mapping_seek(walk, address) && walk->facts.vma;
}

static __always_inline bool mapping_is_code(const struct facts *facts)
{
    return facts->flags & VM_EXEC;
}

static __always_inline void read_task_facts(struct walk *walk, enum peek_list list)
{
    walk->facts.task = bpf_get_current_task();
    read_facts(walk, list);
}

/* unwind_reads.bpf.c */
long walk_fill_window(struct walk *walk, __u64 address);
long walk_read(struct walk *walk, __u64 address);
long walk_read_code(struct walk *walk, __u64 address);
long walk_thread_pointer(struct walk *walk);
long walk_table_rule(struct walk *walk, __u64 place);

static __always_inline __u64 window_word(const struct walk *walk, __u64 index)
{
    return *(const __u64 *)opaque((__u64)walk->window + masked(index, STACK_PAGE - 1));
}

/* unwind.bpf.c */
long walk_follows_call(struct walk *walk, __u64 address);
long unwind_frames(struct walk *walk);

static __always_inline void add_frame(struct walk *walk, __u64 address, __u64 place)
{
    walk->frames[masked(walk->stack.frame_count++, FRAME_CAPACITY - 1)] = (struct captured_frame){address, place};
    walk->hash = stack_mix(walk->hash, place);
    walk->all_places |= place;
}

/* unwind_probes.bpf.c */
long probes_hide_frame(struct walk *walk, __u64 place);
long probes_restore_return(struct walk *walk);
long probes_send_returns(struct walk *walk);

/* unwind_copy.bpf.c */
long unwind_send_state(struct walk *walk);
long unwind_send_copy(struct walk *walk);

/* Where names come from: a file, the kernel, or a process's JIT code. Each kind fills in places, as far as is asked. */
#pragma once

#include "lib/arena.h"
#include "lib/debug_file.h"
#include "runtime/stacks/names/symbols.h"
#include "runtime/stacks/names/texts.h"
#include "runtime/stacks/raw.h"
#include "runtime/stacks/stacks.h"

/* Each takes more work than the one before. */
enum detail {
    DETAIL_NONE,
    DETAIL_SYMBOL,
    DETAIL_INLINES,
    DETAIL_LINES,
};

/* Why a place has no name. */
enum gap {
    GAP_NONE, /* it has one, or none could exist */
    GAP_STRIPPED,
    GAP_NO_SYMBOL,
    GAP_FILE_LOST,
    GAP_NO_JIT_MAP,
    GAP_NOT_IN_JIT_MAP,
    GAP_KERNEL,
    GAP_COUNT,
};

struct place_key {
    struct origin *origin;       /* NULL if nothing more can be learnt */
    const struct jit_code *code; /* if a jitdump has it */
    uint64_t since;              /* where other code may have had the address before: which code is meant */
    uint64_t position;           /* an offset in a file; else an address */
    bool is_return;
};

struct place {
    struct code_place known;
    struct place_key key;
    enum detail detail;
    enum gap gap;
    const char *entry; /* of the perf map that named it */
    /* Its lines in the style last asked for, without their addresses. */
    enum stack_style style;
    char *text;
    size_t text_length;
};

/* What all origins share. */
struct naming {
    struct raw_stacks *raw;
    struct debug_search search;
    uint64_t bytes_opened;
    uint64_t round; /* goes up with each stack: what a live process writes is looked at once in each */
};

struct origin {
    struct naming *naming;
    struct arena *arena; /* holds the origin and its places */
    struct texts *texts;
    const char *label; /* for the report */
    /* Fills in `known` and `gap`, and raises `detail` unless a later try may find more. */
    void (*describe)(struct origin *origin, struct place *place, enum detail detail);
    /* The `size` bytes at a position; NULL in the kernel. */
    bool (*read_code)(struct origin *origin, const struct place_key *start, uint64_t size, struct function_code *code);
};

/* Zeroed memory that starts with an origin. `close` is called on it when its arena is destroyed. */
void *origin_create(struct naming *naming, size_t size, GDestroyNotify close);

/* Each reads nothing until a place is described. */
struct origin *file_origin_create(struct naming *naming, const struct held_file *file);
struct origin *kernel_origin_create(struct naming *naming);
struct origin *jit_origin_create(struct naming *naming, const struct address_space *space);

/* Completes the key of a frame of this stack. `is_settled` becomes false if a jitdump may yet tell more. */
void jit_origin_identify(struct place_key *key, const struct raw_stack *stack, bool *is_settled);

/* Likewise for a kernel stack. */
void kernel_origin_identify(struct place_key *key, const struct raw_stack *stack);
/* Whether the kernel is set to give BPF programs no names. */
bool kernel_origin_hides_programs(struct origin *origin);

/* The byte to look up: a return address may be past the end of its function. */
static inline uint64_t place_lookup_position(const struct place *place)
{
    return place->key.position - place->key.is_return;
}

/* `address` is the one that was looked up, in the symbol's terms. */
static inline void place_set_function(struct place *place, struct frame_name name, const struct found_symbol *symbol,
                                      uint64_t address)
{
    place->known.names = arena_copy(place->key.origin->arena, &name, sizeof name);
    place->known.name_count = 1;
    place->known.symbol_offset = address - symbol->address + place->key.is_return;
    place->known.symbol_size = symbol->size;
    place->gap = GAP_NONE;
}

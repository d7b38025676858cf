/*
 * Where everything is in the kernel. A run has one block of memory that user space maps too: a slot for each hit that
 * can be under way, then the data, which is the scalars and the constants. Each kernel array is a hash map.
 */
#pragma once

#include "lang/bpf/slot.h"
#include "lang/ir/ir.h"

enum {
    GENERATIONS = 2, /* of a global that a timer renews; others have only the first */
};

static inline unsigned generation_count(const struct ir_global *global)
{
    return global->renewal_bit ? GENERATIONS : 1;
}

/* An index among the run's hash maps. */
static inline unsigned array_number(const struct ir_global *global, unsigned generation)
{
    return global->index * GENERATIONS + generation;
}

struct global_layout {
    uint32_t offsets[GENERATIONS];  /* of a scalar in the memory */
    uint32_t request;               /* of an array of longs: an amount and a key, for emit_adder */
    uint32_t payload_size;          /* a long, a text or an aggregate */
    uint32_t columns[MAX_KEYS + 1]; /* where each key starts in an array's key, and where that ends */
    uint32_t capacity;
    bool is_ordered;    /* something depends on the order of its elements */
    bool keeps_squares; /* for @variance */
};

/* The instruction that a record comes from. */
struct origin {
    const struct ir_handler *handler;
    const struct ir_function *function;
    const struct ir_instruction *instruction;
};

struct layout {
    const struct ir_program *program;
    struct arena *arena;
    struct global_layout *globals;
    struct frame **frames; /* for each handler */

    uint32_t slot_count, slot_size; /* a slot's size includes its frame */
    uint32_t frame_size;            /* so the first `struct slot` is at this offset */
    uint32_t output_room;
    uint32_t longest_key; /* of an addition */
    bool prints;          /* in any kernel handler */

    /* These grow as handlers are emitted. */
    GByteArray *data; /* follows the slots */
    GHashTable *constants;
    GArray *origins;
    uint32_t times; /* the offset of a struct handler_time for each handler */
};

struct layout *layout_create(const struct ir_program *program, unsigned cpus, GError **error);
void layout_destroy(struct layout *layout);

/* Whether its hits come at a set rate so low that its additions need no table, which is slow to verify. */
bool is_seldom_hit(const struct ir_handler *handler);

static inline uint32_t layout_data_offset(const struct layout *layout)
{
    return layout->slot_count * layout->slot_size;
}

/* Once every handler has been emitted. */
size_t layout_memory_size(const struct layout *layout);
/* What the kernel allocates for a global's hash maps, or 0 if it has none. */
uint64_t layout_array_memory(const struct layout *layout, const struct ir_global *global);

/*
 * Each returns an offset in the memory. Equal constants are stored once, so a handler can be emitted again after the
 * memory has been made.
 */

/* With NULL, the data is zeros. */
uint32_t layout_add_constant(struct layout *layout, const void *data, size_t size);
/* After a word that holds its size, as in a packet. */
uint32_t layout_add_counted(struct layout *layout, const void *data, uint64_t size);
uint32_t layout_add_text(struct layout *layout, const char *text, size_t length);

/* The bytes of a `struct text`, or a packet's string, of at most this length. */
static inline uint32_t text_size(uint32_t longest)
{
    return sizeof(uint64_t) + (longest + 7) / 8 * 8;
}

/* The same with the spare word that the runtime may write past its end. */
static inline uint32_t text_room(uint32_t longest)
{
    return text_size(longest) + sizeof(uint64_t);
}

/* The most that an instruction's first `count` operands take in a packet. */
uint32_t packed_size(const struct ir_function *function, const struct ir_instruction *instruction, unsigned count,
                     bool with_constants);

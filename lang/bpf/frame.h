/*
 * The plan for one handler: its states, and a home for each of its values.
 *
 * The verifier follows every path, and allows few calls and little stack. So a handler with loops or calls becomes a
 * state machine that bpf_loop turns: each turn runs forward only, and a jump backwards, a call or a return ends it.
 * Values that outlive a turn are in the frame, in a map, where the verifier does not track them. A long handler is
 * also cut into segments, each a BPF function of its own, to keep its jumps short.
 */
#pragma once

#include "lang/bpf/assembler.h"
#include "lang/bpf/layout.h"

enum {
    SEGMENT_SHIFT = 16, /* a state is its segment, and a number within that */
};

/* All offsets are negative, from the `struct slot`. */
struct home {
    int offset;
    enum machine_register reg; /* R0 for none */
};

struct block_plan {
    unsigned position; /* of its first instruction; they count from 1 through all of the handler's functions */
    unsigned segment;
    bool is_entry; /* a turn can start here */
    uint32_t state;
};

struct function_plan {
    const struct ir_function *function;
    struct block_plan *blocks;
    struct home *homes;
    uint32_t entry_state;
    int return_state; /* where it keeps that */
    int start, size;  /* its part of the frame, which a recursive function saves on entry */
};

struct segment {
    unsigned position; /* where it starts */
    unsigned states;   /* how many have been given out */
};

struct frame {
    bool is_machine;
    struct function_plan *functions; /* the handler's own, then its callees */
    unsigned function_count;
    GArray *segments;

    uint64_t size;
    int *hit_globals;            /* by the global's index; 0 if the handler does not use it */
    int error, temporary, piece; /* texts */
    int key, found_key;          /* packets */
    int element;                 /* a value on its way into an array */
    int arguments;               /* and the result, on their way to and from a function */
    int saved, saved_size;       /* a stack of what recursive functions save */
};

struct frame *frame_create(struct layout *layout, const struct ir_handler *handler);
const struct function_plan *frame_plan_of(const struct frame *frame, const struct ir_function *function);
/* What a register takes in the frame. */
uint32_t register_room(const struct ir_function *function, int reg);

/* Reserves bytes, and returns their offset. */
int frame_take(struct frame *frame, uint64_t size);
/* `barriers` has, for each position, how many up to and including it start a turn or end one. */
void allocate_registers(struct frame *frame, struct function_plan *plan, const unsigned *barriers);

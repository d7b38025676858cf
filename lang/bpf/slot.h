/* What generated code, the prebuilt runtime and the loader agree on for one hit, and for what it sends. */
#pragma once

#include "lang/bpf/abi.h"

enum {
    PACKET_CAPACITY = 1 << 16,
    MAX_TURNS = 1 << 23, /* of a handler's state machine; the kernel's limit for bpf_loop */
};

/*
 * Values side by side: a long is one word, and a string is its length and then its bytes, padded with zeros to whole
 * words. As for `struct text`, the full size is for the verifier's sake.
 */
struct packet {
    __u64 length; /* in bytes */
    __u64 words[(PACKET_CAPACITY + TEXT_CAPACITY + TEXT_SLACK) / 8];
};

/* A hit sends its records together, after this header, so lines of one hit stay together. */
struct batch {
    __u32 site;
    __u16 epoch;
    __u16 flags;
};

enum {
    BATCH_HANDS_OFF = 1 << 0,
    BATCH_EXITS = 1 << 1,
    BATCH_FAILS = 1 << 2,
    BATCH_IS_ECHO = 1 << 3, /* our own output caused it */
};

/* A record is one word, `kind | index << RECORD_INDEX_SHIFT`, and then its values. */
enum record_kind {
    RECORD_PRINT,    /* the index is in the layout's origins; the values are the operands that are not constants */
    RECORD_HAND_OFF, /* likewise */
    RECORD_ERROR,    /* likewise; a failed read's address, if the high half is 1, and the message */
    RECORD_ADDITION, /* the index is the global's, and the word's high half the bucket; the keys, and the amount */
};

enum {
    RECORD_KIND_MASK = 3,
    RECORD_INDEX_SHIFT = 2,
};

/* A slot's `error_origin` is an index in the layout's origins, shifted, and these. */
enum {
    ERROR_HAS_ADDRESS = 1 << 0,
    ERROR_IN_LIBRARY = 1 << 1, /* so it moves to the script's call */
    ERROR_ORIGIN_SHIFT = 2,
};

/* The low half of an epoch counts; in its high half, each renewed global has the bit that picks its generation. */
enum {
    GENERATIONS_SHIFT = 32,
};

static inline __u32 generations_of(__u64 epoch)
{
    return epoch >> GENERATIONS_SHIFT;
}

/* The handler's frame lies just below it. */
struct slot {
    struct hit hit;
    __u32 offset; /* from the first slot */
    __u32 is_busy;
    __u64 epoch;
    __u32 is_asleep;         /* so it will read the epoch again before it goes on */
    __u32 prints, additions; /* in the output */
    __u32 holds_lock;
    __u64 hits, handed_off;
    __u64 started_ns;

    /* Generated code's own. */
    __u32 is_ignored; /* the hit turned out not to be one */
    __u32 has_thrown, error_origin;
    __u32 state, return_state, depth;
    __u64 actions_left;
    __u64 spare;

    struct packet output; /* starts with a struct batch */
};

struct handler_time {
    __u64 hits, nanoseconds;
};

/* An element of a kernel array starts with this word, its place in the order of insertion. */
typedef __u64 element_order;

/* The context of the callbacks that walk a kernel array. A key matches if it equals `pattern` under `mask`. */
struct scan {
    struct packet *pattern, *mask;
    struct packet *found; /* its length is the answer: whether one matched, or the oldest one's order */
};

/* The inside of `struct raw_stacks`, for those who fill it. Hold `lock` for all of it. */
#pragma once

#include "lib/arena.h"
#include "runtime/bpf/stack_records.h"
#include "runtime/stacks/raw.h"

struct numbered_file {
    struct held_file held;
    uint32_t number; /* the first that it was given; stacks are hashed with this one */
    /* Its bytes are kept by a descriptor, or by a mapping when descriptors run short. With neither, it was missed. */
    int descriptor;
    void *anchor;
    int64_t size;
    struct timespec modified;
};

struct numbered_space {
    struct address_space space;
    uint64_t id;
    int jitdump; /* read and written atomically */
};

struct raw_stacks {
    GMutex lock;
    struct arena *arena;
    GHashTable *stacks; /* by id, provisional ones too */
    GPtrArray *in_order;
    GHashTable *files;     /* by each of their numbers */
    GHashTable *sightings; /* by address, for the first `sighted_count` stacks */
    size_t sighted_count;
    /* Takes in all that the kernel has sent so far. NULL when nothing is being captured. */
    void (*catch_up)(void *context);
    void *context;
};

/* `frames` are captured frames, or bare addresses for a kernel stack. Returns the final id. */
uint64_t store_add(struct raw_stacks *raw, const struct stack_record *record, const void *frames,
                   const struct numbered_space *space);

/* Keeps a descriptor open as long as the store. Closes it and returns -1 if descriptors are running short. */
int store_keep_descriptor(struct raw_stacks *raw, int descriptor);
/* Takes the descriptor of a file's bytes. */
void store_keep_bytes(struct raw_stacks *raw, struct numbered_file *file, int descriptor);

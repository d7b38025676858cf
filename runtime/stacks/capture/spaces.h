/* The address spaces that run code in anonymous memory, and their jitdump files. Hold the store's lock. */
#pragma once

#include "runtime/stacks/capture/text_copy.h"

struct space {
    struct numbered_space numbered;
    struct jitdump *dump;  /* the capture's own reader, or NULL */
    unsigned plain_stacks; /* how many have been walked without finding unwind data in it */
    bool has_unwind_data;
    struct text_copy text_copy;
    uint32_t map_size;    /* of its perf map, when last seen */
    uint64_t map_written; /* a CLOCK_MONOTONIC time by which it had that size */
};

/* `modes` is the descriptor of the kernel's map. */
struct spaces *spaces_create(struct raw_stacks *raw, int modes);
void spaces_destroy(struct spaces *spaces);

/* NULL if it has not been introduced. */
struct space *spaces_find(struct spaces *spaces, uint64_t id);
struct space *spaces_introduce(struct spaces *spaces, const struct state_record *state);
/* Tells the kernel how to treat it from now on. */
void spaces_tell(struct spaces *spaces, struct space *space);

/* A few times a second, notes which processes have ended and how far their perf maps have grown. */
void spaces_watch(struct spaces *spaces);

/* A JIT announces its jitdump by mapping it as code. False if this is some other file. */
bool spaces_take_jitdump(struct spaces *spaces, pid_t process, const struct code_mapping *mapping);

/* After a marking has begun: takes idle spaces whose processes have gone from the kernel. */
void spaces_dismiss(struct spaces *spaces);
void spaces_let_go(struct spaces *spaces);

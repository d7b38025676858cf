/* The address spaces that run code in anonymous memory, and their jitdump files. Hold the store's lock. */
#pragma once

#include "runtime/stacks/capture/text_copy.h"

struct space {
    struct numbered_space numbered;
    struct jitdump *dump;  /* the capture's own reader, or NULL */
    unsigned plain_stacks; /* how many have been walked without finding unwind data in it */
    bool has_unwind_data;
    struct text_copy text_copy;
};

/* `modes` is the descriptor of the kernel's map. */
struct spaces *spaces_create(struct raw_stacks *raw, int modes);
void spaces_destroy(struct spaces *spaces);

/* NULL if it has not been introduced. */
struct space *spaces_find(struct spaces *spaces, uint64_t id);
struct space *spaces_introduce(struct spaces *spaces, const struct state_record *state);
/* Tells the kernel how to treat it from now on. */
void spaces_tell(struct spaces *spaces, struct space *space);

/* A JIT announces its jitdump by mapping it as code. False if this is some other file. */
bool spaces_take_jitdump(struct spaces *spaces, pid_t process, const struct code_mapping *mapping);

/* After a marking has begun: takes idle spaces whose processes have gone from the kernel. */
void spaces_dismiss(struct spaces *spaces);
void spaces_let_go(struct spaces *spaces);

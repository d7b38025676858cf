/* Finishes, from a copy, a stack that the kernel could not. It takes the very steps that the kernel would. */
#pragma once

#include "runtime/stacks/capture/files.h"
#include "runtime/stacks/capture/spaces.h"

/* What one of the kernel's slots has sent of its current sample. */
struct sample {
    struct state_record state;
    GArray *regions, *returns, *pieces;
    GByteArray *memory;
};

struct sample *sample_create(void);
void sample_destroy(struct sample *sample);
/* Takes a RECORD_STATE, RECORD_REGION, RECORD_RETURN or RECORD_MEMORY. */
void sample_add(struct sample *sample, const struct record *record, size_t size);

struct finisher {
    struct raw_stacks *raw;
    struct files *files;
    uint32_t max_frames;
    /* Called at each frame in anonymous memory. */
    struct space *(*find_space)(void *context, const struct state_record *state);
    void *context;
};

/* Appends captured frames to those that the kernel took. */
enum walk_end sample_finish(const struct sample *sample, const struct finisher *finisher, GArray *frames);

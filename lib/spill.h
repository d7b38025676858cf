/*
 * Keeps room in a ring while its reader is busy with something else: a thread moves the records to the heap, where up
 * to 256 MB of them wait in order.
 */
#pragma once

#include "lib/ring.h"

/* What the ring's writers may share with it. */
struct spill_words {
    uint32_t *awake;   /* set by the writer that asks for a wake-up, so that no other does */
    uint64_t *spilled; /* the bytes in the heap */
};

struct spill;

/* `words` may be NULL. */
struct spill *spill_create(struct ring *ring, int map, const struct spill_words *words, GError **error);
void spill_destroy(struct spill *spill);
/* In place of ring_read. */
void spill_read(struct spill *spill, ring_handler *handle, void *context);
/* Records in the heap do not make the ring readable. */
bool spill_holds_records(const struct spill *spill);

/*
 * Keeps room in the ring for additions while the interpreter is busy, as with a long timer, an array that grows or a
 * stalled reader: a thread moves the ring's records to the heap, where they wait in order.
 */
#pragma once

#include "lib/ring.h"
#include "runtime/bpf/settings.h"

struct spill;

struct spill *spill_create(struct ring *ring, int map, volatile struct control *control, GError **error);
void spill_destroy(struct spill *spill);
/* In place of ring_read. */
void spill_read(struct spill *spill, ring_handler *handle, void *context);

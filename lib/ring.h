/* The reading end of a BPF ring buffer. Unlike libbpf's, it waits for a record that is still being written, and does
 * not go on for as long as new ones come. */
#pragma once

#include "lib/error.h"

#include <stdint.h>

struct ring {
    uint64_t *read_position;
    const uint64_t *write_position; /* a page before the records */
    size_t size;
};

typedef void ring_handler(void *context, const void *record, size_t size);

bool ring_init(struct ring *ring, int map, size_t size, GError **error);
void ring_deinit(struct ring *ring);
/* Hands over every record that was begun before the call. */
void ring_read(struct ring *ring, ring_handler *handle, void *context);
size_t ring_waiting(const struct ring *ring);

/* A descriptor that is readable from when a writer asks for a wake-up until that is cleared; or -1. */
int ring_open_wake_ups(int map, GError **error);
void ring_clear_wake_up(int wake_ups);

/*
 * A /tmp/perf-PID.map, which may still be growing. It has no times. What is known of a sample is its era: the size that
 * the map had already reached. Of the entries within that, the last for an address has replaced the others; but any
 * entry after it may be for code that was there at the time.
 */
#pragma once

#include "runtime/stacks/names/symbols.h"
#include "runtime/stacks/raw.h"

enum {
    FILE_CLOCK_LAG_NS = 20000000, /* files are stamped by a clock that moves once a tick */
};

/* The process's own map, or NULL. */
struct perf_map *perf_map_open(const struct address_space *space);
/* Its size, or 0; and a CLOCK_MONOTONIC time by which it had that. */
uint32_t perf_map_measure(const struct address_space *space, uint64_t *written);

/* Takes the descriptor. */
struct perf_map *perf_map_create(int descriptor);
void perf_map_destroy(struct perf_map *map);
/* Takes in what has been written since the last call, unless a later process with the pid may have written it. */
void perf_map_read(struct perf_map *map);

/* The number of the oldest entry that can be meant by a sample at an address; 0 if all can. */
uint64_t perf_map_oldest_entry(struct perf_map *map, uint64_t address, uint32_t era);
/* True if all entries for an address from that one on agree. The name lives as long as the map. */
bool perf_map_find(struct perf_map *map, uint64_t address, uint64_t oldest, struct found_symbol *found);

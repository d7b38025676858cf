/* A /tmp/perf-PID.map, which may still be growing. It has no times: the last entry for an address wins. */
#pragma once

#include "runtime/stacks/names/symbols.h"

/* Takes the descriptor. */
struct perf_map *perf_map_create(int descriptor);
void perf_map_destroy(struct perf_map *map);
/* Takes in what has been written since the last call. */
void perf_map_read(struct perf_map *map);
/* The name lives as long as the map. */
bool perf_map_find(struct perf_map *map, uint64_t address, struct found_symbol *found);

/* Maps a file that may be truncated under us: pages that it loses read as zeros, where they would raise SIGBUS. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Read-only, and followed by a page of zeros. With a descriptor of -1, writable zeros. NULL, with errno, on failure. */
uint8_t *guarded_map(int descriptor, size_t size);
void guarded_unmap(const uint8_t *map, size_t size);
/* Replaces it with a private copy, which later writes to the file do not reach. */
bool guarded_map_freeze(const uint8_t *map, int descriptor, size_t size);

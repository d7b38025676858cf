/* Compressed bytes that are expanded only as far as they are read. */
#pragma once

#include "lib/reader.h"

enum compression {
    COMPRESSION_ZLIB = 1, /* as ELF numbers them */
    COMPRESSION_ZSTD = 2,
};

/* The most that so many bytes of debug data can plausibly expand to. */
uint64_t inflation_limit(uint64_t packed_size);

/* Borrows the input. NULL if the method is unknown, or all inflations together would take too much of the memory. */
struct inflation *inflation_create(enum compression method, struct reader input, uint64_t size);
void inflation_destroy(struct inflation *inflation);
/* All the bytes, at an address that stays; those after the first `needed` may still be zeros. */
struct reader inflation_read(struct inflation *inflation, uint64_t needed);

/* For fuzzers of parsers that take a descriptor. */
#pragma once

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static inline void append_bytes(int descriptor, const void *data, size_t size)
{
    if (write(descriptor, data, size) != (ssize_t)size)
        abort();
}

static inline int memory_file(const void *data, size_t size)
{
    int descriptor = memfd_create("input", 0);
    append_bytes(descriptor, data, size);
    return descriptor;
}

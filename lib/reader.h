/*
 * The one way to read foreign bytes. A read past the end gives zero and sets `failed`, which stays set, so a
 * parser can read a whole record and check once. Little-endian.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct reader {
    const uint8_t *at, *end;
    bool failed;
};

static inline struct reader reader_over(const void *data, size_t size)
{
    return (struct reader){data, size ? (const uint8_t *)data + size : data, false};
}

static inline size_t reader_left(const struct reader *reader)
{
    return (size_t)(reader->end - reader->at);
}

/* The next `size` bytes, or NULL. */
static inline const void *reader_bytes(struct reader *reader, uint64_t size)
{
    const uint8_t *bytes = reader->at;
    if (size > reader_left(reader)) {
        reader->at = reader->end;
        reader->failed = true;
        return NULL;
    }
    if (size)
        reader->at += size;
    return bytes;
}

/* A reader over the next `size` bytes. */
static inline struct reader reader_part(struct reader *reader, uint64_t size)
{
    const void *bytes = reader_bytes(reader, size);
    return bytes ? reader_over(bytes, size) : (struct reader){.failed = true};
}

/* `size` is 1 to 8. */
static inline uint64_t reader_unsigned(struct reader *reader, size_t size)
{
    uint64_t value = 0;
    const void *bytes = reader_bytes(reader, size);
    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

static inline int64_t reader_signed(struct reader *reader, size_t size)
{
    size_t unused = 64 - 8 * size;
    return (int64_t)(reader_unsigned(reader, size) << unused) >> unused;
}

static inline uint64_t reader_leb128(struct reader *reader, bool is_signed)
{
    uint64_t value = 0, byte;
    uint64_t shift = 0;
    do {
        byte = reader_unsigned(reader, 1);
        if (shift < 64)
            value |= (byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && shift < 64 && (byte & 0x40) ? value | ~UINT64_C(0) << shift : value;
}

/* A NUL-terminated string, or NULL. */
static inline const char *reader_string(struct reader *reader)
{
    size_t left = reader_left(reader);
    return reader_bytes(reader, (left ? strnlen((const char *)reader->at, left) : 0) + 1);
}

#include "lib/inflation.h"

#include "lib/dynamic.h"
#include "lib/guarded_map.h"

#include <libdeflate.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
    LEAST_STEP = 16 << 10,
    WHOLE_SPEEDUP = 4,           /* of libdeflate, which cannot stop half-way, over zlib */
    GREATEST_RATIO = 64,         /* DWARF shrinks to a third, or a tenth */
    ALWAYS_PLAUSIBLE = 16 << 20, /* but a small table can be very regular */
    SHARE_OF_MEMORY = 2,
};

struct inflation {
    enum compression method;
    struct reader input;
    z_stream stream;
    uint8_t *bytes;
    size_t size, done;
    bool failed;
};

static uint64_t total_size; /* of those that exist, on any thread */

uint64_t inflation_limit(uint64_t packed_size)
{
    return MAX(ALWAYS_PLAUSIBLE, packed_size * GREATEST_RATIO);
}

static bool reserve(uint64_t size)
{
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    if (__atomic_add_fetch(&total_size, size, __ATOMIC_RELAXED) <= memory / SHARE_OF_MEMORY)
        return true;
    __atomic_sub_fetch(&total_size, size, __ATOMIC_RELAXED);
    return false;
}

struct inflation *inflation_create(enum compression method, struct reader input, uint64_t size)
{
    if ((method != COMPRESSION_ZLIB && method != COMPRESSION_ZSTD) || input.failed || size > UINT32_MAX ||
        reader_left(&input) > UINT32_MAX || !reserve(size))
        return NULL;
    struct inflation *inflation = g_new(struct inflation, 1);
    *inflation = (struct inflation){.method = method, .input = input, .bytes = guarded_map(-1, size), .size = size};
    inflation->stream = (z_stream){.next_in = input.at, .avail_in = (uInt)reader_left(&input)};
    inflation->failed = inflateInit(&inflation->stream) != Z_OK || !inflation->bytes;
    return inflation;
}

void inflation_destroy(struct inflation *inflation)
{
    if (!inflation)
        return;
    __atomic_sub_fetch(&total_size, inflation->size, __ATOMIC_RELAXED);
    inflateEnd(&inflation->stream);
    guarded_unmap(inflation->bytes, inflation->size);
    g_free(inflation);
}

static bool expand_start(struct inflation *inflation, size_t until)
{
    inflation->stream.next_out = inflation->bytes + inflation->done;
    inflation->stream.avail_out = (uInt)(until - inflation->done);
    int result = inflate(&inflation->stream, Z_SYNC_FLUSH);
    inflation->done = until;
    return result == Z_OK && inflation->stream.avail_out == 0;
}

static bool expand_zlib(struct inflation *inflation)
{
    struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
    bool is_whole = state && libdeflate_zlib_decompress(state, inflation->input.at, reader_left(&inflation->input),
                                                        inflation->bytes, inflation->size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(state);
    return is_whole;
}

static bool expand_zstd(struct inflation *inflation)
{
    struct {
        size_t (*ZSTD_decompress)(void *output, size_t capacity, const void *input, size_t size);
    } zstd;
    const struct dynamic_symbol symbol = DYNAMIC_SYMBOL(zstd, ZSTD_decompress);
    return dynamic_load("libzstd.so.1", "libzstd1", &symbol, 1, NULL) &&
           zstd.ZSTD_decompress(inflation->bytes, inflation->size, inflation->input.at,
                                reader_left(&inflation->input)) == inflation->size;
}

static bool expand(struct inflation *inflation, size_t needed)
{
    if (inflation->method == COMPRESSION_ZLIB && needed + LEAST_STEP < inflation->size / WHOLE_SPEEDUP)
        return expand_start(inflation, needed + LEAST_STEP);
    inflation->done = inflation->size;
    return inflation->method == COMPRESSION_ZLIB ? expand_zlib(inflation) : expand_zstd(inflation);
}

struct reader inflation_read(struct inflation *inflation, uint64_t needed)
{
    needed = MIN(needed, inflation->size);
    if (!inflation->failed && needed > inflation->done)
        inflation->failed = !expand(inflation, needed);
    return inflation->failed ? (struct reader){.failed = true} : reader_over(inflation->bytes, inflation->size);
}

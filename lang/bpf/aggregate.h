/* An aggregate, and how a sample goes into it. Compiled for the kernel and for user space. */
#pragma once

#include <linux/types.h>

struct wide {
    __u64 low, high;
};

struct aggregate {
    __u64 count;
    struct wide sum; /* @sum is the low half; the rest is for an exact @variance */
    __s64 min, max;  /* meaningless while count is 0 */
    struct wide squares;
    __u64 buckets[]; /* as many as its histogram has */
};

enum {
    LOG_BUCKETS = 128,
    LOG_ZERO_BUCKET = 64,
};

static inline void wide_add(struct wide *total, __u64 low, __u64 high)
{
    total->low += low;
    total->high += high + (total->low < low);
}

/* Everything but the squares and the buckets. */
static inline void aggregate_add(struct aggregate *aggregate, __s64 value)
{
    if (!aggregate->count || value < aggregate->min)
        aggregate->min = value;
    if (!aggregate->count || value > aggregate->max)
        aggregate->max = value;
    aggregate->count++;
    wide_add(&aggregate->sum, value, value >> 63);
}

/* By halves: BPF has no 128-bit multiplication. */
static inline void aggregate_add_square(struct aggregate *aggregate, __s64 value)
{
    __u64 size = value < 0 ? 0 - (__u64)value : (__u64)value;
    __u64 low = size & 0xffffffff, high = size >> 32, cross = low * high;
    wide_add(&aggregate->squares, low * low, high * high);
    wide_add(&aggregate->squares, cross << 33, cross >> 31);
}

static inline __u64 log_bucket(__s64 value)
{
    __u64 size = value < 0 ? 0 - (__u64)value : (__u64)value, bits = 0;
    for (unsigned step = 32; step; step /= 2) {
        /* Without a branch, which would multiply the verifier's paths. */
        __u64 shift = (0 - (size >> step)) >> 63;
        shift *= step;
        size >>= shift;
        bits += shift;
    }
    bits += size;
    return value < 0 ? LOG_ZERO_BUCKET - bits : LOG_ZERO_BUCKET + bits;
}

/* The first bucket is for values below `low`, and the last for those beyond the range. */
static inline __u64 linear_bucket(__s64 value, __s64 low, __u64 step, __u64 buckets)
{
    if (value < low)
        return 0;
    __u64 steps = ((__u64)value - (__u64)low) / step;
    return steps < buckets - 2 ? steps + 1 : buckets - 1;
}

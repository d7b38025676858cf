/* Copies by whole words, which are quicker than a helper's call for the short strings that most are. */
#pragma once

#include "runtime/bpf/runtime.bpf.h"

enum {
    FEW_WORDS = 4,
};

/* May write up to seven bytes more than `size`, which the caller has bounded. */
static __always_inline void copy_words(void *to, const void *from, __u64 size)
{
    if (size > FEW_WORDS * sizeof(__u64)) {
        bpf_probe_read_kernel(to, size, from);
        return;
    }
#pragma unroll
    for (__u64 index = 0; index < FEW_WORDS; index++)
        if (index * sizeof(__u64) < size)
            ((volatile __u64 *)to)[index] = ((const __u64 *)from)[index];
}

static __always_inline __u64 text_length(const struct text *text)
{
    return masked(text->length, TEXT_CAPACITY - 1);
}

/* Of a word that starts `count` bytes before the end of a string, the part within it. */
static __always_inline __u64 first_bytes(__u64 word, __u64 count)
{
    return count >= sizeof word ? word : word & ((1ULL << (8 * count)) - 1);
}

/* Copies a text and zeros the rest of its last word. Returns the bytes used. */
static __always_inline __u64 copy_whole_words(struct text *to, const struct text *from)
{
    __u64 length = text_length(from);
    to->length = length;
    copy_words(to->bytes, from->bytes, length);
    __u64 *last = (__u64 *)(to->bytes + masked(length, TEXT_CAPACITY - 8));
    if (length % sizeof *last)
        *last = first_bytes(*last, length % sizeof *last);
    return sizeof to->length + (length + 7) / 8 * 8;
}

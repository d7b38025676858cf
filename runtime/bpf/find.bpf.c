/* Finding one string in another, in the kernel. */
#include "runtime/bpf/runtime.bpf.h"

struct search_place {
    __u64 start, matched;
};

struct search {
    struct search_place place;
    const struct text *text, *wanted;
};

/* A function of its own, so that the verifier does not follow the counters' values from round to round. */
VERIFIED_ONCE long find_step(struct search_place *place, const struct text *text, const struct text *wanted)
{
    if (!place || !text || !wanted || place->matched >= wanted->length || place->start + wanted->length > text->length)
        return 1;
    __u64 left = wanted->length - place->matched;
    __u64 difference = *(const __u64 *)(text->bytes + masked(place->start + place->matched, TEXT_CAPACITY - 1)) ^
                       *(const __u64 *)(wanted->bytes + masked(place->matched, TEXT_CAPACITY - 1));
    if (left < 8)
        difference <<= 64 - 8 * left;
    place->matched = difference ? 0 : place->matched + 8;
    place->start += difference != 0;
    return 0;
}

static long find_round(__u32 round, struct search *search)
{
    (void)round;
    return find_step(&search->place, search->text, search->wanted) != 0;
}

VERIFIED_ONCE long kernel_find(const struct text *text, const struct text *wanted, __s64 start)
{
    if (!text || !wanted || start < 0 || (__u64)start > text->length)
        return -1;
    struct search search = {{start, 0}, text, wanted};
    bpf_loop(TEXT_CAPACITY * (TEXT_CAPACITY / 8), find_round, &search, 0);
    return search.place.matched >= wanted->length ? (long)search.place.start : -1;
}

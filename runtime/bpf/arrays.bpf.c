/* The parts of kernel arrays that are not emitted in place. */
#include "runtime/bpf/hit.bpf.h"

#include <linux/errno.h>

VERIFIED_ONCE long next_element_order(void)
{
    return (long)__sync_fetch_and_add(&control.sequence, 1);
}

VERIFIED_ONCE long count_lost_update(void)
{
    count_loss(LOST_UPDATE, 1);
    return 0;
}

/* An element that another CPU has just made, or just deleted, is no failure. */
VERIFIED_ONCE long array_was_full(long result)
{
    int outcome = (int)result;
    if (outcome && outcome != -E2BIG && outcome != -EEXIST && outcome != -ENOENT)
        count_lost_update();
    return outcome == -E2BIG;
}

struct key_test {
    const struct packet *key, *pattern, *mask;
    __u64 differences;
};

static long test_word(__u64 index, void *context)
{
    struct key_test *test = context;
    index = masked(index, PACKET_CAPACITY / sizeof(__u64) - 1);
    test->differences |= (test->key->words[index] ^ test->pattern->words[index]) & test->mask->words[index];
    return 0;
}

VERIFIED_ONCE long key_matches(const struct packet *key, const struct packet *pattern, const struct packet *mask)
{
    if (!key || !pattern || !mask)
        return 0;
    struct key_test test = {key, pattern, mask, 0};
    bpf_loop(mask->length / sizeof(__u64), test_word, &test, 0);
    return !test.differences;
}

/* The callbacks serve every array, so they copy the key, whose size the verifier knows only for each. */
static __always_inline void take_key(const struct scan *scan, const void *key)
{
    bpf_probe_read_kernel(scan->found->words, masked(scan->mask->length, PACKET_CAPACITY - 1), key);
}

VERIFIED_PER_CALL long scan_for_match(void *array, const void *key, const void *element, const struct scan *scan)
{
    (void)array, (void)element;
    take_key(scan, key);
    if (!key_matches(scan->found, scan->pattern, scan->mask))
        return 0;
    scan->found->length = true;
    return 1;
}

VERIFIED_PER_CALL long scan_and_delete(void *array, const void *key, const void *element, const struct scan *scan)
{
    (void)element;
    take_key(scan, key);
    if (key_matches(scan->found, scan->pattern, scan->mask))
        bpf_map_delete_elem(array, key);
    return 0;
}

VERIFIED_PER_CALL long scan_for_oldest(void *array, const void *key, const element_order *order,
                                       const struct scan *scan)
{
    (void)array;
    if (*order < scan->found->length) {
        scan->found->length = *order;
        take_key(scan, key);
    }
    return 0;
}

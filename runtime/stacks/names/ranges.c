/* An array sorted by start is read as a balanced tree. The latest additions wait behind it, unsorted. */
#include "runtime/stacks/names/ranges.h"

#include <glib.h>
#include <string.h>

enum {
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    LEAST_UNSORTED = 16,
    SORTED_PER_UNSORTED = 64,
};

void ranges_add(struct ranges *ranges, uint64_t start, uint64_t size, uint64_t value)
{
    if (start + size <= start)
        return;
    if (ranges->count == ranges->capacity) {
        ranges->capacity = MAX(ranges->capacity * 2, 4);
        ranges->items = g_renew(struct range, ranges->items, ranges->capacity);
    }
    ranges->items[ranges->count++] = (struct range){.start = start, .end = start + size, .value = value};
}

/* By radix, which is several times faster than qsort on the symbols of a large program. */
static void sort_by_start(struct ranges *ranges)
{
    uint64_t differing = 0;
    for (size_t i = 0; i < ranges->count; i++)
        differing |= ranges->items[i].start ^ ranges->items[0].start;
    struct range *from = ranges->items, *to = g_new(struct range, ranges->count);
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        if (!((differing >> shift) % DIGITS))
            continue;
        size_t next[DIGITS + 1] = {0};
        for (size_t i = 0; i < ranges->count; i++)
            next[(from[i].start >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            next[digit] += next[digit - 1];
        for (size_t i = 0; i < ranges->count; i++)
            to[next[(from[i].start >> shift) % DIGITS]++] = from[i];
        struct range *emptied = from;
        from = to;
        to = emptied;
    }
    g_free(to);
    ranges->items = from;
    ranges->capacity = ranges->sorted = ranges->count;
}

static uint64_t compute_reach(struct range *items, size_t count)
{
    if (!count)
        return 0;
    struct range *root = &items[count / 2];
    uint64_t left = compute_reach(items, count / 2), right = compute_reach(root + 1, count - count / 2 - 1);
    root->reach = MAX(root->end, MAX(left, right));
    return root->reach;
}

static void visit_tree(const struct range *items, size_t count, uint64_t address, range_visitor *visit, void *context)
{
    if (!count || items[count / 2].reach <= address)
        return;
    const struct range *root = &items[count / 2];
    visit_tree(items, count / 2, address, visit, context);
    if (root->start > address)
        return;
    if (address < root->end)
        visit(context, root);
    visit_tree(root + 1, count - count / 2 - 1, address, visit, context);
}

void ranges_visit(struct ranges *ranges, uint64_t address, range_visitor *visit, void *context)
{
    if (ranges->count - ranges->sorted > LEAST_UNSORTED + ranges->sorted / SORTED_PER_UNSORTED) {
        sort_by_start(ranges);
        compute_reach(ranges->items, ranges->sorted);
    }
    visit_tree(ranges->items, ranges->sorted, address, visit, context);
    for (size_t i = ranges->sorted; i < ranges->count; i++)
        if (ranges->items[i].start <= address && address < ranges->items[i].end)
            visit(context, &ranges->items[i]);
}

static void keep_greatest(void *context, const struct range *range)
{
    const struct range **best = context;
    if (!*best || range->value > (*best)->value)
        *best = range;
}

const struct range *ranges_find(struct ranges *ranges, uint64_t address)
{
    const struct range *best = NULL;
    ranges_visit(ranges, address, keep_greatest, (void *)&best);
    return best;
}

void ranges_clear(struct ranges *ranges)
{
    g_free(ranges->items);
    *ranges = (struct ranges){0};
}

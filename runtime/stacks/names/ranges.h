/* Address ranges, which may overlap and may be added at any time, and a search for all that hold an address. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
    uint64_t value;
    uint64_t reach; /* private: the greatest end in its part of the search tree */
};

/* Starts as zeros. */
struct ranges {
    struct range *items;
    size_t count, capacity, sorted;
};

typedef void range_visitor(void *context, const struct range *range);

/* An empty range, or one that wraps around, is left out. */
void ranges_add(struct ranges *ranges, uint64_t start, uint64_t size, uint64_t value);
void ranges_visit(struct ranges *ranges, uint64_t address, range_visitor *visit, void *context);
/* The one with the greatest value, or NULL. It is valid until the next call. */
const struct range *ranges_find(struct ranges *ranges, uint64_t address);
void ranges_clear(struct ranges *ranges);

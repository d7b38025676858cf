/* Unwind rules by address: each row holds from its address up to the next row's. */
#pragma once

#include "runtime/bpf/registers_x86.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct row {
    uint64_t address;
    union rule rule;
};

enum {
    MOST_ROWS = 1 << 23, /* over ten times what the largest programs have */
};

/* A GArray of rows, which starts with "no rule" at address 0. Room that is never used costs nothing. */
GArray *rows_create(size_t expected);
/* Addresses must not decrease. A row replaces one at the same address. Past MOST_ROWS, there are no more rules. */
void rows_add(GArray *rows, uint64_t address, union rule rule);
/* The index of the row that holds an address. */
size_t rows_find(const GArray *rows, uint64_t address);
/* The rules of `first`, and those of `second` where it has none. Frees both. */
GArray *rows_overlay(GArray *first, GArray *second);

static inline struct row *row_at(const GArray *rows, size_t index)
{
    return &g_array_index(rows, struct row, index);
}

static inline uint64_t row_end(const GArray *rows, size_t index)
{
    return index + 1 < rows->len ? row_at(rows, index + 1)->address : UINT64_MAX;
}

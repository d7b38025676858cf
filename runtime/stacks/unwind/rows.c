#include "runtime/stacks/unwind/rows.h"

GArray *rows_create(size_t expected)
{
    GArray *rows = g_array_sized_new(FALSE, FALSE, sizeof(struct row), MIN(expected, MOST_ROWS));
    struct row first = {0, rule_of_kind(RULE_NONE)};
    return g_array_append_val(rows, first);
}

void rows_add(GArray *rows, uint64_t address, union rule rule)
{
    struct row *last = row_at(rows, rows->len - 1);
    if (rows->len >= MOST_ROWS)
        rule = rule_of_kind(RULE_NONE);
    if (last->rule.bits == rule.bits || address < last->address)
        return;
    if (address > last->address) {
        struct row row = {address, rule};
        g_array_append_val(rows, row);
    } else if (rows->len > 1 && last[-1].rule.bits == rule.bits) {
        g_array_set_size(rows, rows->len - 1);
    } else {
        last->rule = rule;
    }
}

size_t rows_find(const GArray *rows, uint64_t address)
{
    size_t low = 0, high = rows->len;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (row_at(rows, middle)->address <= address)
            low = middle;
        else
            high = middle;
    }
    return low;
}

GArray *rows_overlay(GArray *first, GArray *second)
{
    if (first->len == 1 || second->len == 1) {
        GArray *kept = first->len == 1 ? second : first;
        g_array_unref(kept == first ? second : first);
        return kept;
    }
    GArray *rows = rows_create(first->len + second->len);
    size_t i = 0, j = 0;
    for (uint64_t address = 0; address != UINT64_MAX;) {
        union rule rule = row_at(first, i)->rule;
        rows_add(rows, address, rule.kind == RULE_NONE ? row_at(second, j)->rule : rule);
        address = MIN(row_end(first, i), row_end(second, j));
        i += row_end(first, i) == address;
        j += row_end(second, j) == address;
    }
    g_array_unref(first);
    g_array_unref(second);
    return rows;
}

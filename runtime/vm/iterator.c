#include "runtime/vm/iterator.h"

#include "runtime/vm/statistics.h"

#include <stdlib.h>

struct choice {
    uint64_t rank; /* decides most comparisons without a look at the row */
    const struct row *row;
};

struct sorting {
    struct vm *vm;
    const struct ir_global *global;
    struct ir_order order;
    bool by_text;
};

static union value column_value(const struct ir_global *global, const struct row *row, unsigned column)
{
    return column < global->key_count ? row->keys[column] : row->value;
}

static uint64_t text_rank(struct vm *vm, struct string *string)
{
    struct string *text = string_as_text(vm, string);
    uint64_t start = 0;
    memcpy(&start, text->bytes, MIN(text->length, sizeof start));
    string_release(text);
    return GUINT64_FROM_BE(start);
}

static uint64_t rank_row(const struct sorting *sorting, const struct row *row)
{
    union value value = column_value(sorting->global, row, sorting->order.column);
    if (column_type(sorting->global, sorting->order.column) == TYPE_AGGREGATE)
        value.number = aggregate_extract(value.aggregate, sorting->order.extractor);
    uint64_t rank = sorting->by_text ? text_rank(sorting->vm, value.string) : (uint64_t)value.number ^ 1ULL << 63;
    return sorting->order.direction < 0 ? ~rank : rank;
}

static int compare_choices(const void *first, const void *second, void *context)
{
    const struct choice *a = first, *b = second;
    const struct sorting *sorting = context;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    unsigned column = sorting->order.column;
    int order = !sorting->by_text ? 0
                                  : string_compare(sorting->vm, column_value(sorting->global, a->row, column).string,
                                                   column_value(sorting->global, b->row, column).string);
    return order ? order * sorting->order.direction : (a->row > b->row) - (a->row < b->row);
}

/* Gathers up to twice the limit, keeps the better half, and from then on takes only what beats the worst of those. */
static size_t choose(struct sorting *sorting, const struct table *table, const union value *keys, unsigned wildcards,
                     struct choice *choices, size_t limit)
{
    size_t count = 0;
    bool has_worst = false, is_sorted = sorting->order.direction;
    for (const struct row *row = NULL; (is_sorted || count < limit) && (row = table_next(table, row));) {
        if (!table_row_matches(table, row, keys, wildcards))
            continue;
        struct choice choice = {is_sorted ? rank_row(sorting, row) : 0, row};
        if (has_worst && compare_choices(&choice, &choices[limit - 1], sorting) > 0)
            continue;
        choices[count++] = choice;
        if (count == 2 * limit) {
            qsort_r(choices, count, sizeof *choices, compare_choices, sorting);
            count = limit;
            has_worst = true;
        }
    }
    if (is_sorted)
        qsort_r(choices, count, sizeof *choices, compare_choices, sorting);
    return MIN(count, limit);
}

static size_t iterator_size(const struct ir_global *global, size_t count)
{
    return sizeof(struct iterator) + count * (global->key_count + 1) * sizeof(union value);
}

struct iterator *iterator_create(struct vm *vm, struct variable *variable, const union value *keys, unsigned wildcards,
                                 struct ir_order order, int64_t limit)
{
    const struct ir_global *global = variable->global;
    const struct table *table = variable_open(vm, variable);
    struct sorting sorting = {vm, global, order, order.direction && column_type(global, order.column) == TYPE_STRING};
    size_t most = CLAMP(limit, 0, table->count);
    g_autofree struct choice *choices = g_new(struct choice, MIN(2 * most, table->count));
    size_t count = most ? choose(&sorting, table, keys, wildcards, choices, most) : 0;

    struct iterator *iterator = value_reallocate(NULL, 0, iterator_size(global, count));
    *iterator = (struct iterator){.global = global, .count = count};
    union value *item = iterator->items;
    for (size_t i = 0; i < count; i++)
        for (unsigned column = 0; column <= global->key_count; column++, item++) {
            *item = column_value(global, choices[i].row, column);
            if (column_type(global, column) == TYPE_STRING)
                string_retain(item->string);
        }
    variable_close(variable);
    return iterator;
}

void iterator_destroy(struct iterator *iterator)
{
    if (!iterator)
        return;
    const struct ir_global *global = iterator->global;
    for (unsigned column = 0; column <= global->key_count; column++)
        for (size_t i = 0; column_type(global, column) == TYPE_STRING && i < iterator->count; i++)
            string_release(iterator->items[i * (global->key_count + 1) + column].string);
    value_free(iterator, iterator_size(global, iterator->count));
}

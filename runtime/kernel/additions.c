/* Brings the kernel's additions into the interpreter's globals, one epoch at a time (runtime/bpf/table.h). */
#include "runtime/bpf/table.h"
#include "runtime/kernel/state.h"

static const struct ir_global *global_of(const struct kernel *kernel, uint64_t header)
{
    return kernel->program->globals->pdata[(uint32_t)header >> RECORD_INDEX_SHIFT];
}

static void merge_aggregate(struct aggregate *into, const struct aggregate *part)
{
    into->min = into->count ? MIN(into->min, part->min) : part->min;
    into->max = into->count ? MAX(into->max, part->max) : part->max;
    into->count += part->count;
    wide_add(&into->sum, part->sum.low, part->sum.high);
    wide_add(&into->squares, part->squares.low, part->squares.high);
}

/* As in a handler, the overflow of a sized array is an error. What it costs is counted too. */
static void overflow(struct kernel *kernel, const struct ir_global *global, uint64_t count)
{
    if (!kernel->lost_to_size || kernel->options.suppress_errors)
        vm_report_error(kernel->vm, global->location, ERROR_ARRAY_FULL, NULL);
    kernel->lost_to_size += count;
}

/* `words` are a RECORD_ADDITION's header and keys. */
static void merge(struct kernel *kernel, const uint64_t *words, const struct aggregate *part)
{
    uint64_t header = *words++;
    const struct ir_global *global = global_of(kernel, header);
    union value keys[MAX_KEYS];
    for (unsigned i = 0; i < global->key_count; i++)
        keys[i] = unpack_value(kernel, &words, global->key_types[i]);
    union value *element = vm_element(kernel->vm, global, keys);
    if (!element) {
        overflow(kernel, global, part->count);
    } else if (global->type == TYPE_LONG) {
        element->number = ir_evaluate(OP_ADD, element->number, (int64_t)part->sum.low);
    } else {
        merge_aggregate(element->aggregate, part);
        if (global->histogram.kind != HISTOGRAM_NONE)
            element->aggregate->buckets[header >> 32] += part->count;
    }
    release_keys(global, keys);
}

static void merge_table(struct kernel *kernel, struct table *table)
{
    for (const char *at = (const char *)table->entries, *end = at + table->used; at < end;) {
        const struct table_entry *entry = (const struct table_entry *)at;
        merge(kernel, (const uint64_t *)(at + ENTRY_KEY_AT), (const struct aggregate *)(entry + 1));
        table->index[entry->indexed_at] = 0;
        at += ENTRY_KEY_AT + entry->key_size;
    }
    table->used = 0;
}

/* Returns the word after the record. */
static const uint64_t *record_end(const struct kernel *kernel, const uint64_t *words)
{
    const struct ir_global *global = global_of(kernel, *words++);
    for (unsigned i = 0; i < global->key_count; i++)
        words += global->key_types[i] == TYPE_STRING ? text_size(*words) / sizeof *words : 1;
    return words + 1;
}

static void merge_records(struct kernel *kernel, const uint64_t *words, const uint64_t *end)
{
    while (words < end) {
        const uint64_t *next = record_end(kernel, words);
        struct aggregate one = {0};
        aggregate_add(&one, (int64_t)next[-1]);
        aggregate_add_square(&one, (int64_t)next[-1]);
        merge(kernel, words, &one);
        words = next;
    }
}

void take_addition(struct kernel *kernel, const uint64_t **words, uint16_t epoch)
{
    const uint64_t *end = record_end(kernel, *words);
    /* Its hit may have added to a table too, and a snapshot has all of a hit or none. */
    if (epoch == (uint16_t)kernel->control->epoch)
        g_byte_array_append(kernel->early_additions, (const guint8 *)*words, (end - *words) * sizeof *end);
    else
        merge_records(kernel, *words, end);
    *words = end;
}

void merge_additions(struct kernel *kernel, uint64_t epoch)
{
    for (size_t cpu = 0; kernel->needs.table_size && cpu < kernel->settings.cpus; cpu++)
        merge_table(kernel,
                    (struct table *)(kernel->tables.start + (2 * cpu + (epoch & 1)) * kernel->needs.table_size));
    if (kernel->early_additions->len) {
        const uint64_t *early = (const uint64_t *)kernel->early_additions->data;
        merge_records(kernel, early, early + kernel->early_additions->len / sizeof *early);
        g_byte_array_set_size(kernel->early_additions, 0);
    }
}

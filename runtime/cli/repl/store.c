#include "runtime/cli/repl/store.h"

#include "lang/bpf/abi.h"
#include "runtime/vm/primitive.h"

#include <string.h>

struct store {
    GPtrArray *globals;
    struct stacks *stacks;
};

static enum type column_type(const struct ir_global *global, unsigned column)
{
    return column < global->key_count ? global->key_types[column] : global->type;
}

static size_t aggregate_size(const struct ir_global *global)
{
    return sizeof(struct aggregate) + global->histogram.buckets * sizeof(__u64);
}

static union value *cell_at(const struct stored_global *global, size_t index)
{
    return &g_array_index(global->cells, union value, index);
}

static void stored_global_destroy(void *data)
{
    struct stored_global *global = data;
    for (guint i = 0; i < global->cells->len; i++) {
        enum type type = column_type(&global->shape, i % (global->shape.key_count + 1));
        if (type == TYPE_STRING)
            string_release(cell_at(global, i)->string);
        else if (type == TYPE_AGGREGATE)
            g_free(cell_at(global, i)->aggregate);
    }
    g_array_unref(global->cells);
    g_free((char *)global->shape.name);
    g_free(global);
}

struct store *store_create(void)
{
    struct store *store = g_new(struct store, 1);
    store->globals = g_ptr_array_new_with_free_func(stored_global_destroy);
    store->stacks = stacks_create(&(struct stacks_options){0});
    return store;
}

void store_destroy(struct store *store)
{
    g_ptr_array_unref(store->globals);
    stacks_destroy(store->stacks);
    g_free(store);
}

struct stacks *store_stacks(struct store *store)
{
    return store->stacks;
}

const GPtrArray *store_globals(const struct store *store)
{
    return store->globals;
}

const struct stored_global *store_find(const struct store *store, const char *name)
{
    FOR_EACH (const struct stored_global *, global, store->globals)
        if (g_str_equal(global->shape.name, name))
            return global;
    return NULL;
}

void store_forget(struct store *store, const char *name)
{
    g_ptr_array_remove(store->globals, (void *)store_find(store, name));
}

bool stored_column_has_stacks(const struct stored_global *global, unsigned column)
{
    if (column_type(&global->shape, column) != TYPE_STRING)
        return false;
    for (guint i = column; i < global->cells->len; i += global->shape.key_count + 1)
        if (cell_at(global, i)->string->has_stacks)
            return true;
    return false;
}

static bool histograms_are_equal(const struct histogram *a, const struct histogram *b)
{
    return a->kind == b->kind && a->buckets == b->buckets &&
           (a->kind != HISTOGRAM_LINEAR || (a->low == b->low && a->step == b->step));
}

bool store_prepare(const struct store *store, struct ir_program *program, GError **error)
{
    FOR_EACH (struct ir_global *, global, program->globals) {
        if (global->type != TYPE_AGGREGATE)
            continue;
        const struct stored_global *stored = store_find(store, global->name);
        bool is_filled = stored && stored->cells->len, has_histogram = global->histogram.kind != HISTOGRAM_NONE;
        if (is_filled && !has_histogram)
            global->histogram = stored->shape.histogram;
        else if (is_filled && !histograms_are_equal(&global->histogram, &stored->shape.histogram))
            return fail(error,
                        "the samples in '%s' were not sorted into that histogram; use it in a probe, "
                        "`delete %s`, and run again",
                        global->name, global->name);
        else if (!has_histogram && (global->class == CLASS_USER || !global->key_count))
            global->histogram = (struct histogram){.kind = HISTOGRAM_LOG, .buckets = LOG_BUCKETS};
    }
    return true;
}

static void copy_stacks(const struct string *string, struct stacks *from, struct stacks *to)
{
    for (size_t offset = 0; string->has_stacks && from != to && offset < string->length; offset++) {
        uint64_t id;
        if (string_stack_at(string, offset, &id)) {
            stacks_add(to, stacks_get(from, id));
            offset += STACK_TOKEN_SIZE - 1;
        }
    }
}

void store_load(struct store *store, const struct ir_global *global, struct vm *vm, struct stacks *stacks)
{
    const struct stored_global *stored = store_find(store, global->name);
    if (!stored || global->class == CLASS_HIT)
        return;
    vm_clear(vm, global);
    for (guint i = 0; i < stored->cells->len; i += global->key_count + 1) {
        const union value *keys = cell_at(stored, i), value = keys[global->key_count];
        for (unsigned column = 0; column <= global->key_count; column++)
            if (column_type(global, column) == TYPE_STRING)
                copy_stacks(keys[column].string, store->stacks, stacks);
        union value *element = vm_element(vm, global, keys);
        if (!element)
            break;
        if (global->type == TYPE_AGGREGATE) {
            memcpy(element->aggregate, value.aggregate, aggregate_size(global));
        } else if (global->type == TYPE_STRING) {
            string_release(element->string);
            element->string = string_retain(value.string);
        } else {
            *element = value;
        }
    }
}

struct saving {
    struct stored_global *global;
    struct stacks *from, *to;
};

static void save_element(void *context, const union value *keys, union value value)
{
    const struct saving *saving = context;
    const struct ir_global *shape = &saving->global->shape;
    if (shape->type == TYPE_AGGREGATE && !value.aggregate->count)
        return;
    for (unsigned column = 0; column <= shape->key_count; column++) {
        union value cell = column < shape->key_count ? keys[column] : value;
        if (column_type(shape, column) == TYPE_STRING)
            copy_stacks(string_retain(cell.string), saving->from, saving->to);
        else if (column_type(shape, column) == TYPE_AGGREGATE)
            cell.aggregate = g_memdup2(cell.aggregate, aggregate_size(shape));
        g_array_append_val(saving->global->cells, cell);
    }
}

void store_save(struct store *store, const struct ir_global *global, struct vm *vm, struct stacks *stacks)
{
    if (global->class == CLASS_HIT)
        return;
    struct stored_global *stored = g_new(struct stored_global, 1);
    stored->shape = (struct ir_global){
        .name = g_strdup(global->name),
        .type = global->type,
        .key_count = global->key_count,
        .histogram = global->histogram,
    };
    memcpy(stored->shape.key_types, global->key_types, sizeof global->key_types);
    stored->cells = g_array_new(FALSE, FALSE, sizeof(union value));
    vm_each(vm, global, save_element, &(struct saving){stored, stacks, store->stacks});
    if (!stored->cells->len)
        stored->shape.histogram = (struct histogram){0};
    store_forget(store, global->name);
    g_ptr_array_add(store->globals, stored);
}

static bool function_writes(const struct ir_function *function, const struct ir_global *global)
{
    FOR_EACH (const struct ir_block *, block, function->blocks)
        FOR_EACH (const struct ir_instruction *, instruction, block->instructions) {
            enum ir_opcode opcode = instruction->opcode;
            bool is_write = opcode == IR_STORE || opcode == IR_ADD || opcode == IR_SAMPLE || opcode == IR_DELETE;
            if (is_write && instruction->global == global)
                return true;
        }
    return false;
}

static bool any_writes(const GPtrArray *functions, const struct ir_global *global)
{
    FOR_EACH (const struct ir_function *, function, functions)
        if (function_writes(function, global))
            return true;
    return false;
}

bool program_writes(const struct ir_program *program, const struct ir_global *global)
{
    FOR_EACH (const struct ir_handler *, handler, program->handlers)
        if (function_writes(handler->function, global) || any_writes(handler->callees, global))
            return true;
    return any_writes(program->functions, global);
}

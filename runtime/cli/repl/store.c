#include "runtime/cli/repl/store.h"

#include "lang/bpf/abi.h"
#include "lang/ir/query.h"
#include "runtime/export/restore.h"
#include "runtime/vm/primitive.h"
#include "runtime/vm/table.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct store {
    GPtrArray *globals;
    struct stacks *stacks;
    GHashTable *stack_ids; /* the set of those in `stacks` */
};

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
            element_destroy(&global->shape, *cell_at(global, i));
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
    store->stack_ids = g_hash_table_new(NULL, NULL);
    return store;
}

void store_destroy(struct store *store)
{
    g_ptr_array_unref(store->globals);
    stacks_destroy(store->stacks);
    g_hash_table_unref(store->stack_ids);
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

bool store_has_stacks(const struct store *store, const char *name)
{
    const struct stored_global *stored = store_find(store, name);
    for (unsigned column = 0; stored && column <= stored->shape.key_count; column++)
        if (stored_column_has_stacks(stored, column))
            return true;
    return false;
}

/* Moves `offset` on to the next stack in the string; false if there is none. */
static bool next_stack(const struct string *string, size_t *offset, uint64_t *id)
{
    for (; string->has_stacks && *offset < string->length; ++*offset)
        if (string_stack_at(string, *offset, id))
            return true;
    return false;
}

static void lend_stacks(struct store *store, const struct string *string, struct stacks *to)
{
    uint64_t id;
    for (size_t at = 0; to != store->stacks && next_stack(string, &at, &id); at += STACK_TOKEN_SIZE)
        stacks_add(to, stacks_get(store->stacks, id));
}

/* An id means something only within its run, so the store's own ids depend on the frames' names too. */
static uint64_t adopt_stack(struct store *store, struct stacks *from, uint64_t id)
{
    if (g_hash_table_contains(store->stack_ids, GSIZE_TO_POINTER(id)))
        return id;
    struct stack stack = *stacks_get(from, id);
    for (uint32_t i = 0; i < stack.frame_count; i++) {
        const struct code_place *place = stack.frames[i].place;
        const char *texts[] = {place->module, place->build_id, place->name_count ? place->names[0].function : NULL};
        for (size_t k = 0; k < G_N_ELEMENTS(texts); k++)
            stack.id = XXH3_64bits_withSeed(texts[k] ?: "", strlen(texts[k] ?: ""), stack.id);
    }
    if (g_hash_table_add(store->stack_ids, GSIZE_TO_POINTER(stack.id)))
        stacks_add(store->stacks, &stack);
    return stack.id;
}

static struct string *adopt_string(struct store *store, struct stacks *from, struct string *string)
{
    if (!string->has_stacks || from == store->stacks)
        return string_retain(string);
    struct string *copy = string_create(string->bytes, string->length);
    uint64_t id;
    for (size_t at = 0; next_stack(string, &at, &id); at += STACK_TOKEN_SIZE) {
        id = adopt_stack(store, from, id);
        memcpy(copy->bytes + at + sizeof(struct token), &id, sizeof id);
    }
    return copy;
}

void store_load(struct store *store, const struct ir_global *global, struct vm *vm, struct stacks *stacks)
{
    const struct stored_global *stored = store_find(store, global->name);
    if (!stored || !ir_outlasts_run(global))
        return;
    vm_clear(vm, global);
    for (guint i = 0; i < stored->cells->len; i += global->key_count + 1) {
        const union value *cells = cell_at(stored, i);
        for (unsigned column = 0; column <= global->key_count; column++)
            if (column_type(global, column) == TYPE_STRING)
                lend_stacks(store, cells[column].string, stacks);
        if (!restore_element(vm, global, cells)) {
            notice("'%s' is declared too small for its elements; the later ones are left out", global->name);
            break;
        }
    }
}

static union value copy_aggregate(const struct ir_global *shape, union value original)
{
    union value copy = element_create(shape);
    element_assign(shape, &copy, original);
    return copy;
}

struct saving {
    struct stored_global *global;
    struct stacks *from;
    struct store *store;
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
            cell.string = adopt_string(saving->store, saving->from, cell.string);
        else if (column_type(shape, column) == TYPE_AGGREGATE)
            cell = copy_aggregate(shape, cell);
        g_array_append_val(saving->global->cells, cell);
    }
}

void store_save(struct store *store, const struct ir_global *global, struct vm *vm, struct stacks *stacks)
{
    if (!ir_outlasts_run(global))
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
    vm_each(vm, global, save_element, &(struct saving){stored, stacks, store});
    if (!stored->cells->len)
        stored->shape.histogram = (struct histogram){0};
    store_forget(store, global->name);
    /* The types of such an array may be only defaults, which must not bind later input. */
    if (!stored->cells->len && global->location.source->is_library)
        stored_global_destroy(stored);
    else
        g_ptr_array_add(store->globals, stored);
}

bool program_writes(const struct ir_program *program, const struct ir_global *global)
{
    g_autoptr(GPtrArray) functions = ir_user_functions(program);
    g_ptr_array_extend_and_steal(functions, ir_kernel_functions(program));
    FOR_EACH (const struct ir_function *, function, functions)
        FOR_EACH_INSTRUCTION (instruction, function)
            if (ir_writes_global(instruction) && instruction->global == global)
                return true;
    return false;
}

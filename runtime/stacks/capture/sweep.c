/* Takes out of the store what a marking has not reached. */
#include "runtime/stacks/capture/store.h"

#include "lib/list.h"

enum {
    LEAST_GROWTH = 128 << 10,
    LOWEST_ADDRESS = 0x10000, /* nothing is mapped below it */
    USER_ADDRESS_BITS = 56,
};

bool raw_stacks_are_crowded(struct raw_stacks *raw)
{
    /* The script's output does not wait for the capture thread. */
    if (!g_mutex_trylock(&raw->lock))
        return false;
    bool is_crowded = raw->weight >= raw->swept_weight + raw->swept_weight / 4 + LEAST_GROWTH;
    g_mutex_unlock(&raw->lock);
    return is_crowded;
}

void raw_stacks_begin_marking(struct raw_stacks *raw)
{
    g_mutex_lock(&raw->lock);
    store_catch_up(raw);
    raw->mark++;
    g_mutex_unlock(&raw->lock);
}

/* Only the thread that marks and sweeps uses this set. */
void raw_stacks_mark_address(struct raw_stacks *raw, uint64_t address)
{
    if (address >= LOWEST_ADDRESS && !(address >> USER_ADDRESS_BITS))
        g_hash_table_add(raw->marked_addresses, GSIZE_TO_POINTER(address));
}

static gboolean is_unmarked(void *id G_GNUC_UNUSED, void *other, void *raw)
{
    return ((const struct other_id *)other)->mark != ((const struct raw_stacks *)raw)->mark;
}

static void mark_owners(const struct raw_stacks *raw, const struct raw_stack *stack)
{
    for (size_t i = 0; i < stack->frame_count; i++)
        if (stack->frames[i].file)
            store_use(raw, &((struct numbered_file *)stack->frames[i].file)->tenure);
    if (stack->space)
        store_use(raw, &((struct numbered_space *)stack->space)->tenure);
}

static void sweep_stacks(struct raw_stacks *raw, GHashTable *ids)
{
    guint count = 0;
    pile_rewind(&raw->pile);
    FOR_EACH (struct raw_stack *, stack, raw->all_stacks) {
        void *id = GSIZE_TO_POINTER(stack->id);
        if (stack->mark != raw->mark) {
            g_hash_table_remove(raw->stacks, id);
            g_hash_table_add(ids, id);
            continue;
        }
        mark_owners(raw, stack);
        size_t size = stack_size(stack->frame_count);
        struct raw_stack *moved = pile_take(&raw->pile, size);
        if (moved != stack)
            g_hash_table_insert(raw->stacks, id, memmove(moved, stack, size));
        raw->all_stacks->pdata[count++] = moved;
        raw->weight += STACK_WEIGHT + size;
    }
    g_ptr_array_set_size(raw->all_stacks, (gint)count);
    pile_trim(&raw->pile);
}

/* Moves files or spaces to a new list. `tenure_at` is an offset in them. */
static GPtrArray *take_dropped(const struct raw_stacks *raw, GPtrArray *owners, size_t tenure_at,
                               GDestroyNotify destroy)
{
    GPtrArray *dropped = g_ptr_array_new_with_free_func(destroy);
    size_t count;
    g_autofree char **all = (char **)g_ptr_array_steal(owners, &count);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(store_drops(raw, (const struct tenure *)(all[i] + tenure_at)) ? dropped : owners, all[i]);
    return dropped;
}

static gboolean is_dropped_file(void *number G_GNUC_UNUSED, void *file, void *raw)
{
    return store_drops(raw, &((const struct numbered_file *)file)->tenure);
}

static gboolean is_not_among(void *key G_GNUC_UNUSED, void *descriptor, void *descriptors)
{
    return !g_hash_table_contains(descriptors, descriptor);
}

static void sweep_directories(struct raw_stacks *raw)
{
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    FOR_EACH (const struct held_file *, file, raw->all_files)
        g_hash_table_add(used, GINT_TO_POINTER(file->root));
    FOR_EACH (const struct address_space *, space, raw->all_spaces)
        g_hash_table_add(used, GINT_TO_POINTER(space->tmp_directory));
    g_hash_table_foreach_remove(raw->directories, is_not_among, used);
}

struct raw_garbage raw_stacks_sweep(struct raw_stacks *raw)
{
    struct raw_garbage garbage = {.ids = g_hash_table_new(NULL, NULL)};
    g_mutex_lock(&raw->lock);
    store_catch_up(raw);
    g_hash_table_foreach_remove(raw->other_ids, is_unmarked, raw);
    sightings_sweep(raw);
    raw->weight = (size_t)g_hash_table_size(raw->other_ids) * ID_WEIGHT;
    sweep_stacks(raw, garbage.ids);

    if (raw->feeder.let_go)
        raw->feeder.let_go(raw->feeder.context);
    g_hash_table_foreach_remove(raw->files, is_dropped_file, raw);
    garbage.files = take_dropped(raw, raw->all_files, offsetof(struct numbered_file, tenure), store_destroy_file);
    garbage.spaces = take_dropped(raw, raw->all_spaces, offsetof(struct numbered_space, tenure), store_destroy_space);
    sweep_directories(raw);
    /* Files and spaces outlast their stacks by a sweep, so their number must not put off the next. */
    raw->swept_weight = raw->weight;
    g_mutex_unlock(&raw->lock);
    return garbage;
}

void raw_garbage_clear(struct raw_garbage *garbage)
{
    g_hash_table_unref(garbage->ids);
    g_ptr_array_unref(garbage->files);
    g_ptr_array_unref(garbage->spaces);
}

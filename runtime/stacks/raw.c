#include "lib/clock.h"
#include "runtime/stacks/capture/code_loads.h"
#include "runtime/stacks/capture/store.h"

#include <unistd.h>

static const char *const endings[] = {
    [WALK_TOO_DEEP] = "more frames than MAXBACKTRACE",
    [WALK_KERNEL_TOO_DEEP] = "as many frames as the kernel gives; see sysctl kernel.perf_event_max_stack",
    [WALK_KERNEL_BUSY] = "the kernel was already taking a stack",
    [WALK_KERNEL_ENDED] = "the kernel's unwinder stopped early",
    [WALK_MAPPINGS_BUSY] = "the mappings were being changed",
    [WALK_UNREADABLE] = "the stack's memory could not be read",
    [WALK_NOT_CODE] = "a return address is not in code",
    [WALK_NO_RULE] = "no unwind data and no frame pointer",
    [WALK_UNSUPPORTED] = "unwind data that cannot be followed",
    [WALK_NO_TABLE] = "samples came faster than a new file could be read",
    [WALK_NO_FILE] = "a file was gone before it could be read",
};

static void close_directory(void *descriptor)
{
    close(GPOINTER_TO_INT(descriptor));
}

struct raw_stacks *raw_stacks_create(void)
{
    struct raw_stacks *raw = g_new(struct raw_stacks, 1);
    *raw = (struct raw_stacks){
        .all_stacks = g_ptr_array_new(),
        .all_files = g_ptr_array_new_with_free_func(store_destroy_file),
        .all_spaces = g_ptr_array_new_with_free_func(store_destroy_space),
        .stacks = g_hash_table_new(NULL, NULL),
        .other_ids = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .files = g_hash_table_new(NULL, NULL),
        .directories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_directory),
        .sightings = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .marked_addresses = g_hash_table_new(NULL, NULL),
    };
    g_mutex_init(&raw->lock);
    return raw;
}

void raw_stacks_destroy(struct raw_stacks *raw)
{
    GPtrArray *lists[] = {raw->all_stacks, raw->all_files, raw->all_spaces};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    GHashTable *tables[] = {raw->stacks,      raw->other_ids, raw->files,
                            raw->directories, raw->sightings, raw->marked_addresses};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_clear_pointer(&raw->timed_ids, g_array_unref);
    pile_clear(&raw->pile);
    g_mutex_clear(&raw->lock);
    g_free(raw);
}

/* The files of a stack's frames, which mostly repeat. */
struct file_finder {
    GHashTable *files;
    uint32_t number;
    const struct numbered_file *file;
};

static const struct numbered_file *file_at(struct file_finder *finder, uint64_t place)
{
    if (place_file(place) != finder->number) {
        finder->number = place_file(place);
        finder->file = g_hash_table_lookup(finder->files, GUINT_TO_POINTER(finder->number));
    }
    return finder->file;
}

/* What the kernel would compute, had each file but one number. */
static uint64_t final_id(struct raw_stacks *raw, const struct stack_record *record, const void *frames)
{
    uint64_t hash = STACK_SEED;
    struct file_finder finder = {.files = raw->files};
    for (size_t i = 0; i < record->frame_count; i++) {
        if (record->record.kind == RECORD_KERNEL_STACK) {
            hash = stack_mix(hash, ((const uint64_t *)frames)[i]);
            continue;
        }
        struct captured_frame frame = ((const struct captured_frame *)frames)[i];
        const struct numbered_file *file = file_at(&finder, frame.place);
        hash = stack_mix(hash, file ? place_in(file, place_offset(frame.place), frame.place & 1) : frame.place);
        if (!frame.place || record->record.kind == RECORD_SIGHTING)
            hash = stack_mix(hash, frame.address);
    }
    return stack_id(hash, record);
}

static struct raw_stack *create_stack(struct raw_stacks *raw, uint64_t id, const struct stack_record *record,
                                      const void *frames)
{
    struct raw_stack *stack = store_insert(raw, id, record->frame_count);
    stack->in_kernel = record->record.kind == RECORD_KERNEL_STACK;
    stack->truncated = record->end < G_N_ELEMENTS(endings) ? endings[record->end] : NULL;
    struct file_finder finder = {.files = raw->files};
    for (size_t i = 0; i < record->frame_count; i++) {
        if (stack->in_kernel) {
            stack->frames[i] = (struct raw_frame){.address = ((const uint64_t *)frames)[i], .is_return = i > 0};
            continue;
        }
        struct captured_frame frame = ((const struct captured_frame *)frames)[i];
        const struct numbered_file *file = file_at(&finder, frame.place);
        stack->frames[i] = (struct raw_frame){frame.address, file ? &file->held : NULL,
                                              file ? place_offset(frame.place) : 0, frame.place & 1};
    }
    return stack;
}

struct raw_stack *store_get(struct raw_stacks *raw, uint64_t id)
{
    struct raw_stack *stack = g_hash_table_lookup(raw->stacks, GSIZE_TO_POINTER(id));
    struct other_id *other = stack ? NULL : g_hash_table_lookup(raw->other_ids, GSIZE_TO_POINTER(id));
    if (other) {
        other->mark = raw->mark;
        stack = g_hash_table_lookup(raw->stacks, GSIZE_TO_POINTER(other->final));
    }
    if (stack)
        stack->mark = raw->mark;
    return stack;
}

struct raw_stack *store_insert(struct raw_stacks *raw, uint64_t id, uint32_t frame_count)
{
    struct raw_stack *stack = pile_take(&raw->pile, stack_size(frame_count));
    *stack = (struct raw_stack){.id = id, .mark = raw->mark, .frame_count = frame_count};
    g_hash_table_insert(raw->stacks, GSIZE_TO_POINTER(id), stack);
    g_ptr_array_add(raw->all_stacks, stack);
    raw->weight += STACK_WEIGHT + stack_size(frame_count);
    return stack;
}

uint64_t store_add(struct raw_stacks *raw, const struct stack_record *record, const void *frames,
                   const struct numbered_space *space)
{
    uint64_t id = final_id(raw, record, frames);
    struct raw_stack *stack = store_get(raw, id);
    if (!stack) {
        stack = create_stack(raw, id, record, frames);
        stack->from = stack->until = record->time;
        if (space) {
            stack->space = &space->space;
            stack->era = (uint32_t)record->era;
            stack->until = record->time ? record->time + (1U << TIME_BUCKET_BITS) - 1 : UINT64_MAX;
        }
        if (space ? record->time : stack->in_kernel && raw->code_loads) {
            raw->timed_ids = raw->timed_ids ?: g_array_new(FALSE, FALSE, sizeof id);
            g_array_append_val(raw->timed_ids, id);
        }
    }
    if (record->id != id && record->id != LOST_STACK) {
        struct other_id *other = g_memdup2(&(struct other_id){id, raw->mark}, sizeof *other);
        raw->weight += g_hash_table_insert(raw->other_ids, GSIZE_TO_POINTER(record->id), other) ? ID_WEIGHT : 0;
    }
    return id;
}

void store_catch_up(struct raw_stacks *raw)
{
    if (raw->feeder.catch_up)
        raw->feeder.catch_up(raw->feeder.context);
}

const struct raw_stack *raw_stacks_get(struct raw_stacks *raw, uint64_t id)
{
    g_mutex_lock(&raw->lock);
    const struct raw_stack *stack = store_get(raw, id);
    if (!stack && id != LOST_STACK) {
        store_catch_up(raw);
        stack = store_get(raw, id);
    }
    g_mutex_unlock(&raw->lock);
    return stack;
}

const struct raw_stack *raw_stacks_sighting(struct raw_stacks *raw, uint64_t address)
{
    g_mutex_lock(&raw->lock);
    const struct raw_stack *stack = sighted_stack(raw, address);
    g_mutex_unlock(&raw->lock);
    return stack;
}

/* A number may be from any time in the run. Code that came before anything had left is the first to have had it. */
static void date_kernel_address(struct raw_stacks *raw, uint64_t address, struct stack_record *record)
{
    record->time = monotonic_ns();
    if (!raw->code_loads)
        return;
    store_catch_up(raw);
    record->time = MIN(record->time, code_loads_first_reuse(raw->code_loads, address));
    record->era = ~code_loads_count(raw->code_loads); /* unlike any of the kernel's */
}

uint64_t raw_stacks_single(struct raw_stacks *raw, uint64_t address, bool in_kernel)
{
    struct stack_record record = {.frame_count = 1, .end = WALK_WHOLE};
    record.record.kind = in_kernel ? RECORD_KERNEL_STACK : RECORD_USER_STACK;
    struct captured_frame nowhere = {.address = address};
    g_mutex_lock(&raw->lock);
    if (in_kernel)
        date_kernel_address(raw, address, &record);
    const struct raw_stack *stack = in_kernel ? NULL : sighted_stack(raw, address);
    uint64_t id = stack ? stack->id : store_add(raw, &record, &nowhere, NULL);
    if (in_kernel)
        store_get(raw, id)->until = UINT64_MAX;
    g_mutex_unlock(&raw->lock);
    return id;
}

GArray *raw_stacks_tend(struct raw_stacks *raw, bool may_wait)
{
    if (may_wait)
        g_mutex_lock(&raw->lock);
    else if (!g_mutex_trylock(&raw->lock))
        return NULL;
    bool has_spaces = raw->all_spaces->len && raw->feeder.watch_spaces;
    if (has_spaces || raw->code_loads)
        store_catch_up(raw);
    if (has_spaces)
        raw->feeder.watch_spaces(raw->feeder.context);
    GArray *ids = g_steal_pointer(&raw->timed_ids);
    g_mutex_unlock(&raw->lock);
    return ids;
}

uint64_t raw_stacks_code_loads(struct raw_stacks *raw)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&raw->lock);
    store_catch_up(raw);
    return raw->code_loads ? code_loads_count(raw->code_loads) : 0;
}

uint64_t raw_stacks_load_time(struct raw_stacks *raw, const char *module, uint64_t start)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&raw->lock);
    store_catch_up(raw);
    return raw->code_loads ? code_loads_time(raw->code_loads, module, start) : 0;
}

#include "runtime/stacks/capture/store.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const endings[] = {
    [WALK_TOO_DEEP] = "more frames than MAXBACKTRACE",
    [WALK_KERNEL_TOO_DEEP] = "as many frames as the kernel gives; see sysctl kernel.perf_event_max_stack",
    [WALK_KERNEL_BUSY] = "the kernel was already taking a stack",
    [WALK_UNREADABLE] = "the stack's memory could not be read",
    [WALK_NOT_CODE] = "a return address is not in code",
    [WALK_NO_RULE] = "no unwind data and no frame pointer",
    [WALK_UNSUPPORTED] = "unwind data that cannot be followed",
    [WALK_NO_TABLE] = "samples came faster than a new file could be read",
    [WALK_NO_FILE] = "a file was gone before it could be read",
};

/* Where a user address has been seen. */
struct sighting {
    const struct raw_stack *stack; /* NULL if it was in several places */
    const struct raw_frame *frame;
    uint64_t from, until;
};

struct raw_stacks *raw_stacks_create(void)
{
    struct raw_stacks *raw = g_new0(struct raw_stacks, 1);
    g_mutex_init(&raw->lock);
    raw->arena = arena_create();
    raw->in_order = arena_list(raw->arena);
    GHashTable **tables[] = {&raw->stacks, &raw->files, &raw->sightings};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        *tables[i] = arena_own(raw->arena, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref);
    return raw;
}

void raw_stacks_destroy(struct raw_stacks *raw)
{
    arena_destroy(raw->arena);
    g_mutex_clear(&raw->lock);
    g_free(raw);
}

static void close_kept(void *descriptor)
{
    close(GPOINTER_TO_INT(descriptor));
}

static bool is_spare(int descriptor)
{
    struct rlimit limit;
    return !getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)descriptor < limit.rlim_cur / 2;
}

int store_keep_descriptor(struct raw_stacks *raw, int descriptor)
{
    if (descriptor < 0)
        return -1;
    if (!is_spare(descriptor)) {
        close(descriptor);
        return -1;
    }
    arena_own(raw->arena, GINT_TO_POINTER(descriptor), close_kept);
    return descriptor;
}

static void unmap_anchor(void *anchor)
{
    munmap(anchor, STACK_PAGE);
}

void store_keep_bytes(struct raw_stacks *raw, struct numbered_file *file, int descriptor)
{
    struct stat status = {0};
    fstat(descriptor, &status);
    file->size = status.st_size;
    file->modified = status.st_mtim;
    /* Files leave half of the spare descriptors to what cannot be held in another way. */
    if (is_spare(2 * descriptor)) {
        file->descriptor = store_keep_descriptor(raw, descriptor);
        return;
    }
    void *anchor = mmap(NULL, STACK_PAGE, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (anchor != MAP_FAILED)
        file->anchor = arena_own(raw->arena, anchor, unmap_anchor);
}

int held_file_open(const struct held_file *held, GError **error)
{
    const struct numbered_file *file = (const struct numbered_file *)held;
    if (file->descriptor < 0 && !file->anchor) {
        fail(error, "it was gone before it could be opened");
        return -1;
    }
    uintptr_t anchor = (uintptr_t)file->anchor;
    g_autofree char *path = anchor ? g_strdup_printf("/proc/self/map_files/%lx-%lx", anchor, anchor + STACK_PAGE)
                                   : g_strdup_printf("/proc/self/fd/%d", file->descriptor);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (descriptor < 0) {
        fail_errno(error, "cannot open it again");
    } else if (fstat(descriptor, &status) || status.st_size != file->size ||
               status.st_mtim.tv_sec != file->modified.tv_sec || status.st_mtim.tv_nsec != file->modified.tv_nsec) {
        close(descriptor);
        fail(error, "it has been rewritten since it ran");
        return -1;
    }
    return descriptor;
}

int address_space_jitdump(const struct address_space *space)
{
    return g_atomic_int_get(&((const struct numbered_space *)space)->jitdump);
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

static uint64_t place_in(const struct numbered_file *file, uint64_t offset, bool is_return)
{
    return (uint64_t)file->number << PLACE_FILE_SHIFT | offset << 1 | is_return;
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

static struct raw_stack *create_stack(struct raw_stacks *raw, const struct stack_record *record, const void *frames)
{
    struct raw_stack *stack = arena_alloc(raw->arena, sizeof *stack + record->frame_count * sizeof(struct raw_frame));
    stack->in_kernel = record->record.kind == RECORD_KERNEL_STACK;
    stack->truncated = record->end < G_N_ELEMENTS(endings) ? endings[record->end] : NULL;
    stack->frame_count = record->frame_count;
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

static struct raw_stack *find_stack(struct raw_stacks *raw, uint64_t id)
{
    return g_hash_table_lookup(raw->stacks, GSIZE_TO_POINTER(id));
}

static void insert_stack(struct raw_stacks *raw, struct raw_stack *stack, uint64_t id)
{
    stack->id = id;
    g_hash_table_insert(raw->stacks, GSIZE_TO_POINTER(id), stack);
}

uint64_t store_add(struct raw_stacks *raw, const struct stack_record *record, const void *frames,
                   const struct numbered_space *space)
{
    uint64_t id = final_id(raw, record, frames);
    struct raw_stack *stack = find_stack(raw, id);
    if (!stack) {
        stack = create_stack(raw, record, frames);
        if (space) {
            stack->space = &space->space;
            stack->from = record->time;
            stack->until = record->time ? record->time + (1U << TIME_BUCKET_BITS) - 1 : UINT64_MAX;
        }
        insert_stack(raw, stack, id);
        if (!stack->in_kernel)
            g_ptr_array_add(raw->in_order, stack);
    }
    if (record->id != id && record->id != LOST_STACK)
        g_hash_table_insert(raw->stacks, GSIZE_TO_POINTER(record->id), stack);
    return id;
}

const struct raw_stack *raw_stacks_get(struct raw_stacks *raw, uint64_t id)
{
    g_mutex_lock(&raw->lock);
    const struct raw_stack *stack = find_stack(raw, id);
    if (!stack && raw->catch_up && id != LOST_STACK) {
        raw->catch_up(raw->context);
        stack = find_stack(raw, id);
    }
    g_mutex_unlock(&raw->lock);
    return stack;
}

static void note_sighting(struct raw_stacks *raw, const struct raw_stack *stack, const struct raw_frame *frame)
{
    struct sighting *sighting = g_hash_table_lookup(raw->sightings, GSIZE_TO_POINTER(frame->address));
    if (!sighting) {
        sighting = ARENA_NEW(raw->arena, struct sighting, 1);
        *sighting = (struct sighting){stack, frame, stack->from, stack->until};
        g_hash_table_insert(raw->sightings, GSIZE_TO_POINTER(frame->address), sighting);
    }
    if (!sighting->stack)
        return;
    if (frame->file != sighting->frame->file || frame->offset != sighting->frame->offset ||
        (!frame->file && stack->space != sighting->stack->space))
        sighting->stack = NULL;
    sighting->from = MIN(sighting->from, stack->from);
    sighting->until = MAX(sighting->until, stack->until);
}

/* A stack of the sighted frame alone, over all the time in which it was seen. */
static const struct raw_stack *sighted_stack(struct raw_stacks *raw, uint64_t address)
{
    if (raw->catch_up)
        raw->catch_up(raw->context);
    for (; raw->sighted_count < raw->in_order->len; raw->sighted_count++) {
        const struct raw_stack *stack = raw->in_order->pdata[raw->sighted_count];
        for (size_t i = 0; i < stack->frame_count; i++)
            if (stack->frames[i].file || stack->space)
                note_sighting(raw, stack, &stack->frames[i]);
    }
    const struct sighting *sighting = g_hash_table_lookup(raw->sightings, GSIZE_TO_POINTER(address));
    if (!sighting || !sighting->stack)
        return NULL;

    const struct raw_frame *frame = sighting->frame;
    struct stack_record record = {.record.kind = RECORD_USER_STACK, .end = WALK_WHOLE};
    uint64_t place = PLACE_ANONYMOUS | address << 1 | frame->is_return;
    if (frame->file) {
        place = place_in((const struct numbered_file *)frame->file, frame->offset, frame->is_return);
    } else {
        record.space = ((const struct numbered_space *)sighting->stack->space)->id;
        record.time = stack_mix(sighting->from, sighting->until);
    }
    /* With the address, which the caller will want to see again. */
    uint64_t id = stack_id(stack_mix(stack_mix(STACK_SEED, place), address), &record);
    struct raw_stack *stack = find_stack(raw, id);
    if (stack)
        return stack;
    stack = arena_alloc(raw->arena, sizeof *stack + sizeof *frame);
    if (!frame->file)
        *stack = (struct raw_stack){.space = sighting->stack->space, .from = sighting->from, .until = sighting->until};
    stack->frames[stack->frame_count++] = *frame;
    insert_stack(raw, stack, id);
    return stack;
}

const struct raw_stack *raw_stacks_sighting(struct raw_stacks *raw, uint64_t address, const struct raw_frame **frame)
{
    g_mutex_lock(&raw->lock);
    const struct raw_stack *stack = sighted_stack(raw, address);
    g_mutex_unlock(&raw->lock);
    *frame = stack ? stack->frames : NULL;
    return stack;
}

uint64_t raw_stacks_single(struct raw_stacks *raw, uint64_t address, bool in_kernel)
{
    struct stack_record record = {.frame_count = 1, .end = WALK_WHOLE};
    record.record.kind = in_kernel ? RECORD_KERNEL_STACK : RECORD_USER_STACK;
    struct captured_frame nowhere = {.address = address};
    g_mutex_lock(&raw->lock);
    const struct raw_stack *stack = in_kernel ? NULL : sighted_stack(raw, address);
    uint64_t id = stack ? stack->id : store_add(raw, &record, &nowhere, NULL);
    g_mutex_unlock(&raw->lock);
    return id;
}

#include "runtime/stacks/capture/spaces.h"

#include "lib/clock.h"
#include "lib/list.h"
#include "runtime/stacks/names/jitdump.h"
#include "runtime/stacks/names/perf_map.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TRIAL_STACKS = 1000, /* after so many without unwind data, the kernel walks a jitdump's frames itself */
    WATCH_INTERVAL_US = 250000,
};

/* One whose process has not been sampled in anonymous memory yet. */
struct early_jitdump {
    int descriptor;
    uint64_t time;
    bool has_ended;
};

struct spaces {
    struct raw_stacks *raw;
    int modes;
    GHashTable *by_id, *latest_by_pid, *early_by_pid;
    int64_t watched_us;
};

static void destroy_early(void *object)
{
    struct early_jitdump *early = object;
    if (early->descriptor >= 0)
        close(early->descriptor);
    g_free(early);
}

struct spaces *spaces_create(struct raw_stacks *raw, int modes)
{
    struct spaces *spaces = g_new(struct spaces, 1);
    *spaces = (struct spaces){
        .raw = raw,
        .modes = modes,
        .by_id = g_hash_table_new(NULL, NULL),
        .latest_by_pid = g_hash_table_new(NULL, NULL),
        .early_by_pid = g_hash_table_new_full(NULL, NULL, NULL, destroy_early),
    };
    return spaces;
}

void spaces_destroy(struct spaces *spaces)
{
    g_hash_table_unref(spaces->by_id);
    g_hash_table_unref(spaces->latest_by_pid);
    g_hash_table_unref(spaces->early_by_pid);
    FOR_EACH (struct space *, space, spaces->raw->all_spaces)
        jitdump_destroy(space->dump);
    g_free(spaces);
}

struct space *spaces_find(struct spaces *spaces, uint64_t id)
{
    struct space *space = g_hash_table_lookup(spaces->by_id, GSIZE_TO_POINTER(id));
    if (space)
        store_use(spaces->raw, &space->numbered.tenure);
    return space;
}

void spaces_tell(struct spaces *spaces, struct space *space)
{
    uint32_t mode = SPACE_TIMELESS;
    store_use(spaces->raw, &space->numbered.tenure);
    if (space->text_copy.is_found || space->has_unwind_data || (space->dump && space->plain_stacks < TRIAL_STACKS))
        mode = SPACE_COPIED;
    else if (space->dump)
        mode = SPACE_TIMED;
    bpf_map_update_elem(spaces->modes, &space->numbered.id, &(struct space_state){mode, space->map_size}, BPF_ANY);
}

static bool has_ended(const struct space *space)
{
    return space->numbered.ended != UINT64_MAX;
}

static void note_end(struct space *space, uint64_t time)
{
    __atomic_store_n(&space->numbered.ended, MIN(space->numbered.ended, time), __ATOMIC_RELAXED);
}

/* True if its size has changed. With a jitdump, stacks have times instead. */
static bool measure_map(struct space *space)
{
    uint32_t before = space->map_size;
    space->map_size = space->dump ? 0 : perf_map_measure(&space->numbered.space, &space->map_written);
    return space->map_size != before;
}

void spaces_watch(struct spaces *spaces)
{
    if (g_get_monotonic_time() - spaces->watched_us < WATCH_INTERVAL_US)
        return;
    spaces->watched_us = g_get_monotonic_time();
    FOR_EACH (struct space *, space, spaces->raw->all_spaces) {
        if (has_ended(space))
            continue;
        if (!process_has_threads(space->numbered.space.pid))
            note_end(space, monotonic_ns());
        else if (measure_map(space))
            spaces_tell(spaces, space);
    }
}

/* Takes the descriptor, which may be -1. The space has no jitdump yet. */
static void attach_jitdump(struct space *space, int descriptor)
{
    if (descriptor < 0)
        return;
    g_atomic_int_set(&space->numbered.jitdump, descriptor);
    space->dump = jitdump_create(descriptor);
}

/* The pid in "jit-PID.dump", or 0. */
static uint64_t jitdump_pid(const char *path)
{
    const char *name = strrchr(path, '/');
    if (!name || !g_str_has_prefix(name, "/jit-"))
        return 0;
    char *rest;
    uint64_t pid = g_ascii_strtoull(name + strlen("/jit-"), &rest, 10);
    return g_str_has_prefix(rest, ".dump") ? pid : 0;
}

static int open_jitdump(const struct code_mapping *mapping)
{
    for (unsigned way = 0; way < OPENING_WAYS; way++) {
        int descriptor = process_open_mapped(mapping, way);
        struct stat status;
        if (descriptor < 0)
            continue;
        /* By now the path may lead to a file that the process could not read. */
        if (!fstat(descriptor, &status) && status.st_ino == mapping->inode &&
            (!way || status.st_dev == mapping->device))
            return descriptor_if_spare(descriptor);
        close(descriptor);
    }
    return -1;
}

static int copy_descriptor(int descriptor)
{
    return descriptor_if_spare(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
}

bool spaces_take_jitdump(struct spaces *spaces, pid_t process, const struct code_mapping *mapping)
{
    if (!jitdump_pid(mapping->path))
        return false;
    struct early_jitdump early = {open_jitdump(mapping), monotonic_ns(), false};
    spaces->raw->weight += SPACE_WEIGHT;
    g_hash_table_insert(spaces->early_by_pid, GINT_TO_POINTER(process), g_memdup2(&early, sizeof early));
    struct space *space = g_hash_table_lookup(spaces->latest_by_pid, GINT_TO_POINTER(process));
    if (space && !space->dump && !has_ended(space)) {
        attach_jitdump(space, copy_descriptor(early.descriptor));
        spaces_tell(spaces, space);
    }
    return true;
}

/* A forked child still has its parent's mapped, which no longer speaks of its code. */
static void consider_mapping(void *context, const struct code_mapping *mapping)
{
    struct space *space = context;
    if (!space->dump && jitdump_pid(mapping->path) == (uint64_t)space->numbered.space.inner_pid)
        attach_jitdump(space, open_jitdump(mapping));
}

struct space *spaces_introduce(struct spaces *spaces, const struct state_record *state)
{
    pid_t process = (pid_t)state->process, thread = (pid_t)state->thread;
    uint64_t inner_pid = state->process;
    process_status(thread, "NStgid:", &inner_pid);
    struct space *space = store_create_space(spaces->raw, sizeof *space);
    space->numbered.id = state->space;
    space->numbered.space = (struct address_space){process, (pid_t)inner_pid, state->user, state->started,
                                                   directories_hold(spaces->raw, thread, "/tmp")};
    g_hash_table_insert(spaces->by_id, GSIZE_TO_POINTER(state->space), space);
    struct space *earlier = g_hash_table_lookup(spaces->latest_by_pid, GINT_TO_POINTER(process));
    if (earlier)
        note_end(earlier, state->started - MIN(state->started, FILE_CLOCK_LAG_NS));
    g_hash_table_insert(spaces->latest_by_pid, GINT_TO_POINTER(process), space);

    const struct early_jitdump *early = g_hash_table_lookup(spaces->early_by_pid, GINT_TO_POINTER(process));
    if (early && early->time >= state->started)
        attach_jitdump(space, copy_descriptor(early->descriptor));
    else
        process_each_mapping(thread, consider_mapping, space);
    g_hash_table_remove(spaces->early_by_pid, GINT_TO_POINTER(process));
    measure_map(space);
    return space;
}

/* Once it has been seen to be gone, its last samples may still be in the ring until the next time. */
static gboolean is_stale(void *process, void *object, void *context G_GNUC_UNUSED)
{
    struct early_jitdump *early = object;
    bool had_ended = early->has_ended;
    early->has_ended = !process_has_threads(GPOINTER_TO_INT(process));
    return had_ended;
}

void spaces_dismiss(struct spaces *spaces)
{
    FOR_EACH (struct space *, space, spaces->raw->all_spaces) {
        struct tenure *tenure = &space->numbered.tenure;
        tenure->is_leaving = store_is_idle(spaces->raw, tenure) && has_ended(space);
        if (tenure->is_leaving)
            bpf_map_delete_elem(spaces->modes, &space->numbered.id);
        struct numbered_file *program =
            g_hash_table_lookup(spaces->raw->files, GUINT_TO_POINTER(space->text_copy.file));
        if (program)
            store_use(spaces->raw, &program->tenure);
    }
    g_hash_table_foreach_remove(spaces->early_by_pid, is_stale, NULL);
}

static gboolean drops_space(void *key G_GNUC_UNUSED, void *space, void *raw)
{
    return store_drops(raw, &((struct space *)space)->numbered.tenure);
}

void spaces_let_go(struct spaces *spaces)
{
    g_hash_table_foreach_remove(spaces->by_id, drops_space, spaces->raw);
    g_hash_table_foreach_remove(spaces->latest_by_pid, drops_space, spaces->raw);
    FOR_EACH (struct space *, space, spaces->raw->all_spaces)
        if (store_drops(spaces->raw, &space->numbered.tenure))
            jitdump_destroy(space->dump);
}

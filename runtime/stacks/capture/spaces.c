#include "runtime/stacks/capture/spaces.h"

#include "runtime/stacks/names/jitdump.h"

#include <bpf/bpf.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TRIAL_STACKS = 1000, /* after so many without unwind data, the kernel walks a jitdump's frames itself */
};

/* One whose process has not been sampled in anonymous memory yet. */
struct early_jitdump {
    int descriptor;
    uint64_t time;
};

struct spaces {
    struct raw_stacks *raw;
    struct directories *directories;
    int modes;
    GHashTable *by_id, *latest_by_pid, *early_by_pid;
    GPtrArray *dumps;
};

struct spaces *spaces_create(struct raw_stacks *raw, struct directories *directories, int modes)
{
    struct spaces *spaces = g_new(struct spaces, 1);
    *spaces = (struct spaces){
        .raw = raw,
        .directories = directories,
        .modes = modes,
        .by_id = g_hash_table_new(NULL, NULL),
        .latest_by_pid = g_hash_table_new(NULL, NULL),
        .early_by_pid = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .dumps = g_ptr_array_new_with_free_func((GDestroyNotify)jitdump_destroy),
    };
    return spaces;
}

void spaces_destroy(struct spaces *spaces)
{
    g_hash_table_unref(spaces->by_id);
    g_hash_table_unref(spaces->latest_by_pid);
    g_hash_table_unref(spaces->early_by_pid);
    g_ptr_array_unref(spaces->dumps);
    g_free(spaces);
}

struct space *spaces_find(struct spaces *spaces, uint64_t id)
{
    return g_hash_table_lookup(spaces->by_id, GSIZE_TO_POINTER(id));
}

void spaces_tell(struct spaces *spaces, struct space *space)
{
    uint32_t mode = SPACE_TIMELESS;
    if (space->text_copy.is_found || space->has_unwind_data || (space->dump && space->plain_stacks < TRIAL_STACKS))
        mode = SPACE_COPIED;
    else if (space->dump)
        mode = SPACE_TIMED;
    bpf_map_update_elem(spaces->modes, &space->numbered.id, &mode, BPF_ANY);
}

static void attach_jitdump(struct spaces *spaces, struct space *space, int descriptor)
{
    if (descriptor < 0 || space->dump)
        return;
    g_atomic_int_set(&space->numbered.jitdump, descriptor);
    space->dump = jitdump_create(descriptor);
    g_ptr_array_add(spaces->dumps, space->dump);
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

static int open_jitdump(struct spaces *spaces, const struct code_mapping *mapping)
{
    for (unsigned way = 0; way < OPENING_WAYS; way++) {
        int descriptor = process_open_mapped(mapping, way);
        struct stat status;
        if (descriptor < 0)
            continue;
        /* By now the path may lead to a file that the process could not read. */
        if (!fstat(descriptor, &status) && status.st_ino == mapping->inode)
            return store_keep_descriptor(spaces->raw, descriptor);
        close(descriptor);
    }
    return -1;
}

bool spaces_take_jitdump(struct spaces *spaces, pid_t process, const struct code_mapping *mapping)
{
    if (!jitdump_pid(mapping->path))
        return false;
    struct early_jitdump early = {open_jitdump(spaces, mapping), (uint64_t)g_get_monotonic_time() * 1000};
    g_hash_table_insert(spaces->early_by_pid, GINT_TO_POINTER(process), g_memdup2(&early, sizeof early));
    struct space *space = g_hash_table_lookup(spaces->latest_by_pid, GINT_TO_POINTER(process));
    if (space) {
        attach_jitdump(spaces, space, early.descriptor);
        spaces_tell(spaces, space);
    }
    return true;
}

struct jitdump_search {
    struct spaces *spaces;
    struct space *space;
};

/* A forked child still has its parent's mapped, which no longer speaks of its code. */
static void consider_mapping(void *context, const struct code_mapping *mapping)
{
    const struct jitdump_search *search = context;
    if (!search->space->dump && jitdump_pid(mapping->path) == (uint64_t)search->space->numbered.space.inner_pid)
        attach_jitdump(search->spaces, search->space, open_jitdump(search->spaces, mapping));
}

struct space *spaces_introduce(struct spaces *spaces, const struct state_record *state)
{
    pid_t process = (pid_t)state->process, thread = (pid_t)state->thread;
    uint64_t inner_pid = state->process;
    process_status(thread, "NStgid:", &inner_pid);
    struct space *space = ARENA_NEW(spaces->raw->arena, struct space, 1);
    space->numbered = (struct numbered_space){
        .space = {process, (pid_t)inner_pid, state->user, state->started,
                  directories_hold(spaces->directories, thread, "/tmp")},
        .id = state->space,
        .jitdump = -1,
    };
    g_hash_table_insert(spaces->by_id, GSIZE_TO_POINTER(state->space), space);
    g_hash_table_insert(spaces->latest_by_pid, GINT_TO_POINTER(process), space);

    const struct early_jitdump *early = g_hash_table_lookup(spaces->early_by_pid, GINT_TO_POINTER(process));
    if (early && early->time >= state->started)
        attach_jitdump(spaces, space, early->descriptor);
    else
        process_each_mapping(thread, consider_mapping, &(struct jitdump_search){spaces, space});
    g_hash_table_remove(spaces->early_by_pid, GINT_TO_POINTER(process));
    return space;
}

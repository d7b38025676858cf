#include "probes/process/reach.h"

#include "lib/process_tree.h"
#include "lib/procfs.h"
#include "lib/same_file.h"
#include "probes/process/heritage.h"

#include <sys/stat.h>

struct usage {
    ino_t inode;
    bool is_used;
};

/* Devices cannot be compared: an overlay file system shows two. */
static void note_mapping(void *context, const struct code_mapping *mapping)
{
    struct usage *usage = context;
    usage->is_used |= (uint32_t)mapping->inode == (uint32_t)usage->inode;
}

static bool maps_library(pid_t process, const struct stat *library)
{
    struct usage usage = {.inode = library->st_ino};
    process_each_mapping(process, note_mapping, &usage);
    return usage.is_used;
}

static bool runs_program(pid_t process, const struct stat *program)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", process);
    struct stat running;
    return stat(path, &running) == 0 && is_same_file(&running, program);
}

/* `target` is 0 for a command that has yet to start. */
static bool is_used_by_others(const struct binary *binary, pid_t target)
{
    struct stat file;
    if (fstat(binary->file->descriptor, &file) != 0)
        return true;
    bool is_program = binary_is_program(binary);
    g_autoptr(GArray) processes = process_list();
    for (guint i = processes->len; i-- > 0;) { /* the kernel's own threads come first, and we ourselves near the end */
        pid_t process = g_array_index(processes, pid_t, i);
        if ((is_program ? runs_program(process, &file) : maps_library(process, &file)) &&
            !(target && process_descends(process, target)))
            return true;
    }
    return false;
}

enum reach reach_of(struct probes *probes, const struct binary *binary)
{
    struct {
        bool is_known;
        enum reach reach;
    } *state = probes_state(probes, binary, sizeof *state);
    if (!state->is_known && probes->options.has_target && is_used_by_others(binary, probes->options.target))
        state->reach = heritage_is_possible(probes) ? REACH_HEIRS : REACH_FOLLOWED;
    state->is_known = true;
    return state->reach;
}

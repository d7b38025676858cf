#include "runtime/stacks/capture/process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char *read_proc(pid_t thread, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", thread, name);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

/* A line is "START-END rwxp OFFSET DEVICE INODE   PATH". */
static bool parse_mapping(char *line, struct code_mapping *mapping)
{
    g_auto(GStrv) fields = g_strsplit(line, " ", 6);
    if (g_strv_length(fields) < 6 || !strchr(fields[1], 'x'))
        return false;
    char *dash;
    mapping->start = g_ascii_strtoull(fields[0], &dash, 16);
    mapping->end = g_ascii_strtoull(dash + (*dash == '-'), NULL, 16);
    mapping->inode = g_ascii_strtoull(fields[4], NULL, 10);
    mapping->is_memory = strchr(fields[1], 's');
    mapping->path = strchr(line, '/');
    return mapping->path;
}

void process_each_mapping(pid_t thread, mapping_visitor *visit, void *context)
{
    g_autofree char *text = read_proc(thread, "maps");
    struct code_mapping mapping = {.thread = thread};
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (parse_mapping(line, &mapping))
            visit(context, &mapping);
}

int open_regular_file(const char *path)
{
    int handle = open(path, O_PATH | O_CLOEXEC), descriptor = -1;
    if (handle < 0)
        return -1;
    struct stat status;
    g_autofree char *again = g_strdup_printf("/proc/self/fd/%d", handle);
    if (!fstat(handle, &status) && S_ISREG(status.st_mode))
        descriptor = open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    close(handle);
    return descriptor;
}

int process_open_mapped(const struct code_mapping *mapping, unsigned way)
{
    g_autofree char *path = NULL;
    if (way == 0)
        path =
            g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapping->thread, mapping->start, mapping->end);
    else if (!mapping->path)
        return -1;
    else if (way == 1)
        path = g_strdup_printf("/proc/%d/root%s", mapping->thread, mapping->path);
    return open_regular_file(path ? path : mapping->path);
}

bool process_status(pid_t thread, const char *label, uint64_t *value)
{
    g_autofree char *text = read_proc(thread, "status");
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (g_str_has_prefix(line, label) && strchr(line, '\t')) {
            *value = g_ascii_strtoull(strrchr(line, '\t'), NULL, 10);
            return true;
        }
    }
    return false;
}

char *process_path_of(pid_t thread, int descriptor)
{
    static const char deleted[] = " (deleted)";
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", descriptor);
    g_autofree char *root_link = g_strdup_printf("/proc/%d/root", thread);
    g_autofree char *path = g_file_read_link(link, NULL), *root = g_file_read_link(root_link, NULL);
    if (!path)
        return g_strdup("");
    if (g_str_has_suffix(path, deleted))
        path[strlen(path) - strlen(deleted)] = '\0';
    bool is_under_root = root && g_str_has_prefix(path, root) && path[strlen(root)] == '/';
    return g_strdup(path + (is_under_root ? strlen(root) : 0));
}

void directories_init(struct directories *directories, struct raw_stacks *raw)
{
    *directories = (struct directories){raw, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void directories_deinit(struct directories *directories)
{
    g_hash_table_unref(directories->held);
}

/* The same directory has other mounts below it in another namespace, so the mount is part of it. */
static char *directory_key(const char *path)
{
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_INO | STATX_MNT_ID, &status))
        return NULL;
    return g_strdup_printf("%llx %llx", status.stx_mnt_id, status.stx_ino);
}

int directories_hold(struct directories *directories, pid_t thread, const char *path)
{
    g_autofree char *theirs = g_strdup_printf("/proc/%d/root%s", thread, path);
    g_autofree char *key = directory_key(theirs), *our_key = directory_key(path);
    if (!key || !g_strcmp0(key, our_key))
        return -1;
    void *known;
    if (g_hash_table_lookup_extended(directories->held, key, NULL, &known))
        return GPOINTER_TO_INT(known);
    int descriptor = store_keep_descriptor(directories->raw, open(theirs, O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (descriptor >= 0)
        g_hash_table_insert(directories->held, g_steal_pointer(&key), GINT_TO_POINTER(descriptor));
    return descriptor;
}

#include "runtime/stacks/capture/process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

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

/* The same directory has other mounts below it in another namespace, so the mount is part of it. */
char *directory_key(const char *path)
{
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_INO | STATX_MNT_ID, &status))
        return NULL;
    return g_strdup_printf("%llx %llx", status.stx_mnt_id, status.stx_ino);
}

/* Links in the path mean what they do to the process. */
static int open_directory(pid_t thread, const char *path)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/root", thread);
    int root = open(link, O_PATH | O_CLOEXEC);
    if (root < 0)
        return -1;
    struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int descriptor = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    close(root);
    return descriptor;
}

int directories_hold(struct raw_stacks *raw, pid_t thread, const char *path)
{
    int descriptor = open_directory(thread, path);
    if (descriptor < 0)
        return -1;
    g_autofree char *theirs = g_strdup_printf("/proc/self/fd/%d", descriptor);
    g_autofree char *key = directory_key(theirs), *our_key = directory_key(path);
    bool is_ours = !key || !g_strcmp0(key, our_key);
    void *known = NULL;
    if (is_ours || g_hash_table_lookup_extended(raw->directories, key, NULL, &known)) {
        close(descriptor);
        return is_ours ? -1 : GPOINTER_TO_INT(known);
    }
    if (descriptor_if_spare(descriptor) < 0)
        return -1;
    g_hash_table_insert(raw->directories, g_steal_pointer(&key), GINT_TO_POINTER(descriptor));
    return descriptor;
}

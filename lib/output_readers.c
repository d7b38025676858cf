#include "lib/output_readers.h"

#include "lib/process_tree.h"
#include "lib/procfs.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_pipe(pid_t process, int descriptor)
{
    struct stat status;
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", process, descriptor);
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

/* Asking for the status of just any file could hang on a server that is down, and its name tells enough. */
static char *name_of_descriptor(pid_t process, const char *descriptor)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%s", process, descriptor);
    return g_file_read_link(path, NULL);
}

static void add_once(GArray *readers, pid_t process)
{
    for (guint i = 0; i < readers->len; i++)
        if (g_array_index(readers, pid_t, i) == process)
            return;
    g_array_append_val(readers, process);
}

/* A parent that collects our output is not among them: it has work of its own, which may be what is traced. */
static void add_filters(GArray *readers, const char *pipe)
{
    g_autoptr(GArray) all = process_list();
    for (guint i = 0; i < all->len; i++) {
        g_autofree char *input = name_of_descriptor(g_array_index(all, pid_t, i), "0");
        if (g_strcmp0(input, pipe) == 0)
            add_once(readers, g_array_index(all, pid_t, i));
    }
}

static bool holds_terminal(pid_t process, const char *number)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", process);
    g_autofree char *wanted = g_strdup_printf("\ntty-index:\t%s\n", number);
    g_autoptr(GDir) descriptors = g_dir_open(path, 0, NULL);
    for (const char *descriptor; descriptors && (descriptor = g_dir_read_name(descriptors));) {
        g_autofree char *name = name_of_descriptor(process, descriptor), *details = NULL;
        g_autofree char *details_path = g_strdup_printf("%sinfo/%s", path, descriptor);
        if (name && g_str_has_suffix(name, "/ptmx") && g_file_get_contents(details_path, &details, NULL, NULL) &&
            strstr(details, wanted))
            return true;
    }
    return false;
}

/* sshd, tmux, sudo and terminal emulators all start what runs on their terminals. */
static void add_terminal_owner(GArray *readers, pid_t writer, const char *number)
{
    for (uint64_t process = writer; process_status((pid_t)process, "PPid:", &process) && process;) {
        if (holds_terminal((pid_t)process, number)) {
            add_once(readers, (pid_t)process);
            return;
        }
    }
}

static void add_readers(GArray *readers, pid_t writer, int descriptor)
{
    static const char terminals[] = "/dev/pts/";
    g_autofree char *number = g_strdup_printf("%d", descriptor), *name = name_of_descriptor(writer, number);
    if (name && g_str_has_prefix(name, terminals))
        add_terminal_owner(readers, writer, name + strlen(terminals));
    else if (name && is_pipe(writer, descriptor))
        add_filters(readers, name);
}

GArray *output_readers(int descriptor)
{
    GArray *readers = g_array_new(FALSE, FALSE, sizeof(pid_t));
    add_readers(readers, getpid(), descriptor);
    for (guint i = 0; i < readers->len; i++)
        add_readers(readers, g_array_index(readers, pid_t, i), STDOUT_FILENO);
    return readers;
}

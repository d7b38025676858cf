#include "lib/procfs.h"

#include <errno.h>
#include <glib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    LINKS_OF_ONE_THREAD = 3,
};

#define INITIAL_PID_NAMESPACE 0xeffffffcU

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
    char *colon;
    unsigned major_number = (unsigned)g_ascii_strtoull(fields[3], &colon, 16);
    mapping->device = makedev(major_number, g_ascii_strtoull(colon + (*colon == ':'), NULL, 16));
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

char *process_name(pid_t thread)
{
    char *name = read_proc(thread, "comm");
    if (name && *name)
        name[strlen(name) - 1] = '\0';
    return name;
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

/* A first thread that has exited but not been waited for has no program, though other threads may still run. */
bool process_has_threads(pid_t process)
{
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", process);
    g_autofree char *threads = g_strdup_printf("/proc/%d/task", process);
    struct stat status;
    return readlink(program, &(char){0}, 1) >= 0 || errno != ENOENT ||
           (stat(threads, &status) == 0 && status.st_nlink > LINKS_OF_ONE_THREAD);
}

bool process_is_in_pid_namespace(void)
{
    struct stat namespace;
    return stat("/proc/self/ns/pid", &namespace) != 0 || namespace.st_ino != INITIAL_PID_NAMESPACE;
}

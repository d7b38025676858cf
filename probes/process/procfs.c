#include "probes/process/procfs.h"

#include <string.h>

static char *read_process_file(pid_t process, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", process, name);
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

GArray *procfs_code_mappings(pid_t process)
{
    enum {
        RANGE,
        RIGHTS,
        OFFSET,
        DEVICE,
        INODE,
        FIELDS
    };
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(struct code_mapping));
    g_autofree char *maps = read_process_file(process, "maps");
    for (char *rest, *line = strtok_r(maps, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        g_auto(GStrv) fields = g_strsplit(line, " ", FIELDS);
        if (g_strv_length(fields) < FIELDS || !strchr(fields[RIGHTS], 'x'))
            continue;
        char *dash;
        struct code_mapping mapping = {.start = g_ascii_strtoull(fields[RANGE], &dash, 16)};
        mapping.end = g_ascii_strtoull(dash + 1, NULL, 16);
        mapping.inode = g_ascii_strtoull(fields[INODE], NULL, 10);
        if (mapping.inode)
            g_array_append_val(mappings, mapping);
    }
    return mappings;
}

static pid_t parent_of(pid_t process)
{
    g_autofree char *status = read_process_file(process, "stat");
    const char *after_name = strrchr(status, ')');
    return after_name ? (pid_t)g_ascii_strtoll(after_name + strlen(") S "), NULL, 10) : 0;
}

void procfs_divide(pid_t root, GHashTable *tree, GHashTable *others)
{
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        pid_t process = (pid_t)g_ascii_strtoll(name, NULL, 10);
        if (process)
            g_hash_table_insert(parents, GINT_TO_POINTER(process), GINT_TO_POINTER(parent_of(process)));
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, parents);
    for (void *process; g_hash_table_iter_next(&each, &process, NULL);) {
        void *ancestor = process;
        /* Ids that were reused during the scan could form a loop. */
        for (guint steps = g_hash_table_size(parents); steps && ancestor && GPOINTER_TO_INT(ancestor) != root; steps--)
            ancestor = g_hash_table_lookup(parents, ancestor);
        g_hash_table_add(GPOINTER_TO_INT(ancestor) == root ? tree : others, process);
    }
}

#include "lib/process_tree.h"

#include "lib/procfs.h"

enum {
    MAX_GENERATIONS = 1 << 16, /* ids that are reused during a walk could form a loop */
};

static GArray *numbers_in(const char *path)
{
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        pid_t number = (pid_t)g_ascii_strtoll(name, NULL, 10);
        if (number)
            g_array_append_val(numbers, number);
    }
    return numbers;
}

GArray *process_list(void)
{
    return numbers_in("/proc");
}

GArray *process_threads(pid_t process)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", process);
    return numbers_in(path);
}

/* `parents` keeps what has been read, so that many walks cost one read for each process. */
static bool descends(pid_t process, pid_t root, GHashTable *parents)
{
    for (unsigned steps = 0; steps < MAX_GENERATIONS && process && process != root; steps++) {
        void *key = GINT_TO_POINTER(process);
        if (!g_hash_table_contains(parents, key)) {
            uint64_t parent = 0;
            process_status(process, "PPid:", &parent);
            g_hash_table_insert(parents, key, GINT_TO_POINTER(parent));
        }
        process = GPOINTER_TO_INT(g_hash_table_lookup(parents, key));
    }
    return process == root;
}

bool process_descends(pid_t process, pid_t root)
{
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    return descends(process, root, parents);
}

GArray *process_tree(pid_t root)
{
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) all = process_list();
    GArray *tree = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (guint i = 0; i < all->len; i++)
        if (descends(g_array_index(all, pid_t, i), root, parents))
            g_array_append_val(tree, g_array_index(all, pid_t, i));
    return tree;
}

bool process_is_running(pid_t process)
{
    enum {
        FLAGS_FIELD = 7, /* counted from the end of the name */
        IS_EXITING = 4,  /* PF_EXITING */
    };
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", process), *text = NULL;
    const char *name_end = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end : "", " ", FLAGS_FIELD + 2);
    return g_strv_length(fields) > FLAGS_FIELD && !(g_ascii_strtoull(fields[FLAGS_FIELD], NULL, 10) & IS_EXITING);
}

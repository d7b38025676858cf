#include "lib/process_tree.h"

#include "lib/procfs.h"

GArray *process_tree(pid_t root, GArray *others)
{
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        pid_t process = (pid_t)g_ascii_strtoll(name, NULL, 10);
        uint64_t parent;
        if (process && process_status(process, "PPid:", &parent))
            g_hash_table_insert(parents, GINT_TO_POINTER(process), GINT_TO_POINTER(parent));
    }
    GArray *tree = g_array_new(FALSE, FALSE, sizeof(pid_t));
    GHashTableIter each;
    g_hash_table_iter_init(&each, parents);
    for (void *key; g_hash_table_iter_next(&each, &key, NULL);) {
        pid_t process = GPOINTER_TO_INT(key), ancestor = process;
        /* Ids that were reused during the scan could form a loop. */
        for (guint steps = g_hash_table_size(parents); steps && ancestor && ancestor != root; steps--)
            ancestor = GPOINTER_TO_INT(g_hash_table_lookup(parents, GINT_TO_POINTER(ancestor)));
        if (ancestor == root || others)
            g_array_append_val(ancestor == root ? tree : others, process);
    }
    return tree;
}

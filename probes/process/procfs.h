/* What /proc says of other processes. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

struct code_mapping {
    uint64_t start, end, inode;
};

/* A process's executable mappings of files, as struct code_mapping. Free with g_array_unref. */
GArray *procfs_code_mappings(pid_t process);

/* Adds each process to one of the sets: `tree` for `root` and its descendants, `others` for the rest. */
void procfs_divide(pid_t root, GHashTable *tree, GHashTable *others);

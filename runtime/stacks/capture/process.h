/* Reaching another process's files and directories, while it lasts. Any of its threads will do. */
#pragma once

#include "lib/procfs.h"
#include "runtime/stacks/capture/store.h"

enum {
    OPENING_WAYS = 3,
};

/*
 * Tries one way to open what may be the mapped file, for reading; the first is the surest. Only a regular file is ever
 * opened. Returns -1 if it fails.
 */
int process_open_mapped(const struct code_mapping *mapping, unsigned way);
/* Likewise for a path of ours. */
int open_regular_file(const char *path);

/* The path of one of our descriptors, as the process would write it. The caller frees it. */
char *process_path_of(pid_t thread, int descriptor);

/* Equal for paths to the same directory. NULL if there is none; else the caller frees it. */
char *directory_key(const char *path);

/*
 * What a path means to the process: one descriptor for each directory, which lasts while a file or space has it. -1 if
 * it means the same to us, or cannot be held.
 */
int directories_hold(struct raw_stacks *raw, pid_t thread, const char *path);

/*
 * Finds a file whose process has gone, whatever root and mounts that process had. The kernel's cache of names still
 * says where the inode is in its file system, and the lists of mounts say where that file system can be reached.
 */
#pragma once

#include "runtime/bpf/stack_records.h"

#include <stdbool.h>

/* True to end the search. */
typedef bool path_visitor(void *context, const char *path);

/* The inode may have been freed since, so these are only paths to try. */
void inode_each_path(const struct file_record *record, path_visitor *visit, void *context);

/* Files that appear whole or not at all: written under a temporary name, then renamed. */
#pragma once

#include "lib/error.h"

#include <stdio.h>
#include <sys/types.h>

struct file_owner {
    uid_t user; /* -1 leaves either as it is */
    gid_t group;
};

typedef bool file_writer(FILE *out, const void *content, GError **error);

/* Whether output_file_write could make the file now. Leaves nothing behind. */
bool output_file_check(const char *path, GError **error);
bool output_file_write(const char *path, struct file_owner owner, file_writer *writer, const void *content,
                       GError **error);

/* The files that a user asks for, which we may write as root: their owner, and what becomes of the file before. */
#pragma once

#include "lib/error.h"

#include <stdio.h>
#include <sys/types.h>

struct file_owner {
    bool is_given; /* else the files are ours */
    uid_t user;
    gid_t group;
};

typedef bool file_writer(FILE *out, const void *content, GError **error);

/* Makes a file that appears whole or not at all, in place of any regular one. */
bool output_file_write(const char *path, struct file_owner owner, file_writer *writer, const void *content,
                       GError **error);
/* Whether output_file_write could make the file now. Leaves nothing behind. */
bool output_file_check(const char *path, GError **error);

/*
 * For output that is read as it comes: opens a file, a pipe or a device, and empties nothing. Gives -1 if it fails,
 * and the error gives only the cause.
 */
int output_file_open(const char *path, struct file_owner owner, GError **error);

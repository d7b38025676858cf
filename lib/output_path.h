/*
 * Following, as root, the path of a file to write. Anyone who can write to a directory on the way can plant a link
 * there, so another user's link may lead only to what that user owns, or to what everyone can write.
 */
#pragma once

#include "lib/error.h"

/* Both give an O_PATH descriptor, or -1. Their errors give only the cause. */

/* The directory that holds the file. Sets `name` to the last part of the path. */
int output_path_directory(const char *path, const char **name, GError **error);
/* What `name` in `directory` is, or leads to. */
int output_path_follow(int directory, const char *name, GError **error);

/* Opening, as root, a path that another user controls. */
#pragma once

#include "lib/error.h"

#include <sys/types.h>

/* How a process sees files. */
struct file_view {
    int root; /* a descriptor of its root directory, borrowed; -1 for ours */
    uid_t uid;
    gid_t gid;
};

/*
 * Opens a regular file for reading, inside the view's root and with only its user's rights; with our own if the view
 * is NULL. A FIFO or a device is never opened. `flags` is 0, or O_NOFOLLOW. Returns -1 if it fails.
 */
int safe_open(const struct file_view *view, const char *path, int flags, GError **error);

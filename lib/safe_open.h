/* Opening, as root, a path that another user controls. */
#pragma once

#include "lib/error.h"

#include <sys/types.h>

/* How a process sees files. */
struct file_view {
    int root; /* a descriptor of its root directory, borrowed; -1 for ours */
    uid_t uid;
    gid_t gid;
    bool has_own_files; /* a file of the user's will do, even in a folder that is closed to them */
};

/* The traced user's groups are not known, so the view has one that no system gives out. */
static inline struct file_view view_as_user(int root, uid_t user)
{
    return (struct file_view){.root = root, .uid = user, .gid = 65535};
}

/*
 * Opens a regular file for reading, inside the view's root and with only its user's rights; with our own if the view
 * is NULL. A FIFO or a device is never opened. `flags` is 0, or O_NOFOLLOW. Returns -1 if it fails.
 */
int safe_open(const struct file_view *view, const char *path, int flags, GError **error);

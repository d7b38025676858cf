/* Which of the running processes descend from one of them. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* The ids of `root` and its descendants, as pid_t. The rest are appended to `others`, unless that is NULL. */
GArray *process_tree(pid_t root, GArray *others);

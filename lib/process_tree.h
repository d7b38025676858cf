/* The running processes, their threads, and which descend from which. Each list is of pid_t. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

GArray *process_list(void);
/* Empty if the process has gone. */
GArray *process_threads(pid_t process);
/* `root` and its descendants. */
GArray *process_tree(pid_t root);

/* True for `root` itself too. */
bool process_descends(pid_t process, pid_t root);
/* False once its main thread has begun to exit. */
bool process_is_running(pid_t process);

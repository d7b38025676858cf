/*
 * Keeps breakpoints set in each process of the target's tree, and in no other. Where children can inherit them
 * (heritage.h), this has only to set them in the tasks that there are, and again after a set-user-id program has made
 * the kernel take them away. Elsewhere it sets them in each new child, a moment late.
 */
#pragma once

#include "probes/process/breakpoints.h"

/* Until probes_detach_all. `file` is for the message about any delay. On failure errno says why. */
bool follower_add(struct probes *probes, pid_t target, struct breakpoints *breakpoints, const char *file);

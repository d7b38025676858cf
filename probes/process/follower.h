/* Keeps breakpoints set in each process of the target's tree, and in no other. */
#pragma once

#include "probes/process/breakpoints.h"

/*
 * Sets them in the processes that there are, and from a thread in each new one, until probes_detach_all. `file` is
 * for the message about that delay. On failure errno says why.
 */
bool follower_add(struct probes *probes, pid_t target, struct breakpoints *breakpoints, const char *file);

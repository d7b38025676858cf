/* Finds a program's libraries as the loader would, but without running anything of the program's. */
#pragma once

#include "probes/types/binary.h"

/*
 * Those whose file name, or whose path if the pattern has a '/', fits: a list of struct binary. `running` is a
 * process of the program, whose mappings are then believed first, or 0.
 */
GPtrArray *libraries_find(struct binary *program, pid_t running, const char *pattern);

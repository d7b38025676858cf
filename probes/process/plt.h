/* The stubs through which a file calls the functions of other files. */
#pragma once

#include "probes/source/points.h"

/* Appends a struct source_point for each stub whose function's name fits. */
void find_stubs(struct binary *binary, const char *pattern, GPtrArray *points);

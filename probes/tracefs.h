/* The few things that only tracefs knows. It need not be mounted. Each gives NULL if it cannot be read. */
#pragma once

#include "probes/family.h"

/* A descriptor of one of its files, or -1. */
int tracefs_open(const char *name, int flags);

/* From the name of each tracepoint to the name of its system. */
GHashTable *tracefs_systems(struct probes *probes);
/* Its keys are the names of the functions that ftrace can hook. */
GHashTable *tracefs_functions(struct probes *probes);

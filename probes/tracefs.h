/* The one thing that only tracefs knows: which system each tracepoint belongs to. */
#pragma once

#include "probes/family.h"

/* From tracepoint names to system names. NULL if tracefs cannot be read. */
GHashTable *tracefs_systems(struct probes *probes);

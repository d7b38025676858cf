/* The processes that are busy because we print: the rest of a pipeline, and whatever shows our terminal. */
#pragma once

#include <glib.h>

/* A list of pid_t, nearest first. It has only those whose descriptors we may see. */
GArray *output_readers(int descriptor);

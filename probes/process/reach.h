/*
 * Which processes get a file's breakpoints. With a target, they go into the whole file if no other process uses it,
 * and a guard picks out the target's hits. A file that others use, such as the C library, gets them in the target's
 * tree alone, so as to slow no one else.
 */
#pragma once

#include "probes/family.h"
#include "probes/types/binary.h"

enum reach {
    REACH_DIRECT,   /* the whole file, or the one process that the point names */
    REACH_HEIRS,    /* the tree, by inheritance */
    REACH_FOLLOWED, /* the tree, one process at a time */
};

/* The same at each call. */
enum reach reach_of(struct probes *probes, const struct binary *binary);

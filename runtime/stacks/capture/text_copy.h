/*
 * Some programs move their text to huge pages, which leaves it in anonymous memory. Such a region counts as the
 * program's file if it lies where that text was loaded and has the very same bytes.
 */
#pragma once

#include "runtime/stacks/capture/files.h"

/* For one address space. It starts as zeros. */
struct text_copy {
    bool has_looked, is_found;
    uint32_t file;
    struct region text;  /* where the program's code was loaded */
    struct region tried; /* the last region compared with it, and the origin that it was given */
};

/* The origin of an anonymous region: the file's, or still PLACE_ANONYMOUS. */
uint64_t text_copy_origin(struct text_copy *copy, struct raw_stacks *raw, struct files *files, pid_t thread,
                          const struct region *region);

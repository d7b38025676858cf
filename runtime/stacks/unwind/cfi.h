/* DWARF call frame information, as in .eh_frame and .debug_frame, reduced to the unwinder's rules. */
#pragma once

#include "lib/reader.h"
#include "runtime/stacks/unwind/rows.h"

struct cfi_section {
    struct reader bytes;
    uint64_t address; /* where its relative pointers take it to be */
    size_t word;      /* 4 or 8 */
    bool is_debug_frame;
};

/* Damaged entries are left out. */
GArray *cfi_rows(const struct cfi_section *section);
/* The address of the .eh_frame that an .eh_frame_hdr belongs to, or 0. */
uint64_t cfi_find_eh_frame(const struct cfi_section *header);

/* The instructions of one function's call frame information. */
#pragma once

#include "runtime/stacks/unwind/cfi.h"

/* A CIE: what several functions share. */
struct cfi_common {
    struct reader instructions;
    uint64_t code_factor, return_register;
    int64_t data_factor;
    uint8_t pointer_encoding;
    bool has_augmentation, is_signal_frame;
};

/* An FDE. */
struct cfi_function {
    uint64_t start, end;
    struct reader instructions;
    const struct cfi_common *common;
};

void cfi_run(const struct cfi_function *function, size_t word, GArray *rows);

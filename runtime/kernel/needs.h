/* What a program needs of the runtime's maps. Each costs time to create, so none is larger than the work calls for. */
#pragma once

#include "lang/bpf/layout.h"

enum {
    KB = 1 << 10,
    MB = 1 << 20,
};

struct needs {
    bool adds, matches, takes_user_stacks, names_kernel_code;
    uint32_t ring_size, stack_ring_size, wake_mark;
    uint32_t table_size; /* 0 if all additions go through the ring */
    uint32_t table_room, key_mask;
};

struct layout *layout_for_this_machine(const struct ir_program *program, GError **error);
/* `ring_bytes` is what the user asked for, or 0. */
struct needs find_needs(const struct layout *layout, size_t ring_bytes);

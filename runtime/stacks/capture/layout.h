/* Where the running kernel keeps what the unwinder reads. */
#pragma once

#include "lib/error.h"
#include "runtime/bpf/stack_records.h"

#include <stdint.h>

/* Fills in the offsets. Fails, naming the cause, if the kernel's structures are not as the unwinder expects. */
bool layout_read(struct stack_settings *settings, GError **error);

/* Offsets in the kernel's cache of names. */
struct name_layout {
    uint32_t first_link;                 /* in an inode */
    uint32_t link, parent, name, length; /* in a dentry */
};

bool layout_of_names(struct name_layout *layout);

/* Where the running kernel keeps what the unwinder reads. */
#pragma once

#include "lib/error.h"
#include "runtime/bpf/stack_records.h"

/* Fills in the offsets. Fails, naming the cause, if the kernel's structures are not as the unwinder expects. */
bool layout_read(struct stack_settings *settings, GError **error);

/* Lets user space see what the kernel's half sees, by running the program stack_inspect. Hold the store's lock. */
#pragma once

#include "lib/error.h"
#include "runtime/bpf/stack_records.h"

#include <stdint.h>

/* Descriptors, both borrowed. */
struct inspector {
    int program, answer;
};

/* Walks to mappings whose facts are known. Fails if this kernel keeps them in a way that its types do not show. */
bool inspector_check(const struct inspector *inspector, GError **error);

/* Of the file or vDSO that is mapped at one of our addresses. */
bool inspector_identify_at(const struct inspector *inspector, uint64_t address, struct file_identity *identity);
bool inspector_identify(const struct inspector *inspector, int descriptor, struct file_identity *identity);

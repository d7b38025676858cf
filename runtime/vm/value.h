/* The interpreter's values. Their types are known from the IR, so they carry no tag. */
#pragma once

#include "runtime/bpf/aggregate.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Counted by reference. It may hold stack tokens (lang/bpf/abi.h), but no other deferred text. */
struct string {
    uint32_t references;
    bool has_stacks;
    size_t length;
    char bytes[]; /* a NUL follows them */
};

union value {
    int64_t number;
    struct string *string;
    struct aggregate *aggregate;
};

struct string *string_create(const char *bytes, size_t length);
struct string *string_retain(struct string *string);
void string_release(struct string *string);

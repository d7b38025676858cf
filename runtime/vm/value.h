/* The interpreter's values. Their types are known from the IR, so they carry no tag. */
#pragma once

#include "lang/bpf/aggregate.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Counted by reference. It may hold stack tokens (lang/bpf/abi.h), but no other deferred text. */
struct string {
    uint32_t references;
    bool has_stacks : 1;
    uint32_t hash : 31; /* kept by table.c; 0 until the string is used as a key */
    size_t length, capacity;
    char bytes[]; /* a NUL follows them */
};

union value {
    int64_t number;
    struct string *string;
    struct aggregate *aggregate;
    struct iterator *iterator;
};

extern struct string *const empty_string;
/* The bytes that all strings, arrays and aggregates take. */
extern size_t value_memory;

/* Memory that counts in value_memory. */
void *value_reallocate(void *block, size_t old_size, size_t size);
void value_free(void *block, size_t size);

/* A NUL among the bytes must start a stack token. */
struct string *string_create(const char *bytes, size_t length);
/* Takes over the reference to `left`, and grows it in place if that was the only one. */
struct string *string_append(struct string *left, const struct string *right);
void string_destroy(struct string *string);

static inline struct string *string_retain(struct string *string)
{
    string->references++;
    return string;
}

static inline void string_release(struct string *string)
{
    if (string && !--string->references)
        string_destroy(string);
}

/* Takes over the reference to `string`. */
static inline void string_assign(struct string **place, struct string *string)
{
    string_release(*place);
    *place = string;
}

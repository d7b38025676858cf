/* User space's reads and writes of the globals that live in the kernel, one element at a time. */
#pragma once

#include "runtime/kernel/state.h"

/* One element of one generation of a global. A scalar is an element with an empty key. */
struct cursor {
    struct kernel *kernel;
    const struct ir_global *global;
    const struct global_layout *shape;
    unsigned generation;
    char *key; /* as the kernel has it */
    uint32_t key_size;
};

/* At the generation that the interpreter sees. The key is in a buffer that all cursors share. */
struct cursor cursor_for(struct kernel *kernel, const struct ir_global *global);

enum key_fit {
    KEY_FITS,
    KEY_IS_CUT,     /* at MAXSTRINGLEN, so it is still the key that the kernel would have made */
    KEY_IS_FOREIGN, /* longer than any that the script can store */
};

enum key_fit cursor_seek(const struct cursor *cursor, const union value *keys);

/* A payload is a long, a text or an aggregate, in the kernel's form: `payload_size` bytes. */

/* False if a string had to be cut. */
bool encode_payload(const struct cursor *cursor, union value value, void *payload);
/* The caller releases a string. An aggregate is the payload itself. */
union value decode_payload(const struct cursor *cursor, const void *payload);

/* False if the element is absent. */
bool element_read(const struct cursor *cursor, void *payload);
/* Both are false if the array is full. */
bool element_write(const struct cursor *cursor, const void *payload);
bool element_add(const struct cursor *cursor, int64_t amount, int64_t *before);
void element_delete(const struct cursor *cursor);
/* Subtracts from an element of an array, and deletes it if nothing is left. False if the array is full. */
bool element_take(const struct cursor *cursor, int64_t amount);

typedef void payload_visitor(const struct cursor *cursor, const void *payload, void *context);
/* Oldest first. */
void elements_walk(const struct cursor *cursor, payload_visitor *visit, void *context);

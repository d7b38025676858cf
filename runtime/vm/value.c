#include "runtime/vm/value.h"

#include <glib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    ALLOCATOR_OVERHEAD = 16,
    LARGE_BLOCK = 4 << 20,
};

static union {
    struct string string;
    char room_for_nul[sizeof(struct string) + 1];
} empty = {.string.references = 2}; /* never 1, so that it is neither changed nor freed */

struct string *const empty_string = &empty.string;
size_t value_memory;

/* Faults and TLB misses are most of what a large block costs. Whole pages, so that its mapping stays in one piece. */
static void ask_for_huge_pages(char *block, size_t size)
{
    size_t offset = (uintptr_t)block % getpagesize();
    madvise(block - offset, offset + size, MADV_HUGEPAGE);
}

void *value_reallocate(void *block, size_t old_size, size_t size)
{
    value_memory += size - old_size + (block ? 0 : ALLOCATOR_OVERHEAD);
    block = block ? g_realloc(block, size) : g_malloc(size);
    if (size >= LARGE_BLOCK)
        ask_for_huge_pages(block, size);
    return block;
}

void value_free(void *block, size_t size)
{
    if (block)
        value_memory -= size + ALLOCATOR_OVERHEAD;
    g_free(block);
}

static size_t string_size(size_t capacity)
{
    return sizeof(struct string) + capacity + 1;
}

static struct string *string_with_room(const char *bytes, size_t length, size_t capacity)
{
    struct string *string = value_reallocate(NULL, 0, string_size(capacity));
    *string = (struct string){.references = 1, .length = length, .capacity = capacity};
    memcpy(string->bytes, bytes, length);
    string->bytes[length] = '\0';
    return string;
}

struct string *string_create(const char *bytes, size_t length)
{
    if (!length)
        return string_retain(empty_string);
    struct string *string = string_with_room(bytes, length, length);
    string->has_stacks = memchr(bytes, '\0', length) != NULL;
    return string;
}

struct string *string_append(struct string *left, const struct string *right)
{
    size_t added = right->length, length = left->length + added;
    bool has_stacks = left->has_stacks || right->has_stacks;
    if (!added)
        return left;
    if (left->references > 1) {
        left->references--;
        left = string_with_room(left->bytes, left->length, length);
    } else if (length > left->capacity) {
        bool is_doubled = left == right;
        left = value_reallocate(left, string_size(left->capacity), string_size(length + length / 2));
        left->capacity = length + length / 2;
        right = is_doubled ? left : right;
    }
    memcpy(left->bytes + left->length, right->bytes, added);
    left->bytes[length] = '\0';
    left->length = length;
    left->has_stacks = has_stacks;
    left->hash = 0;
    return left;
}

void string_destroy(struct string *string)
{
    value_free(string, string_size(string->capacity));
}

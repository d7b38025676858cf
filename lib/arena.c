#include "lib/arena.h"

#include <stdalign.h>
#include <string.h>

enum {
    CHUNK_SIZE = 32 * 1024,
};

struct owned {
    void *object;
    GDestroyNotify destroy;
};

struct arena {
    char *unused;
    size_t room;
    GArray *owned;
};

struct arena *arena_create(void)
{
    struct arena *arena = g_new0(struct arena, 1);
    arena->owned = g_array_new(FALSE, FALSE, sizeof(struct owned));
    return arena;
}

void arena_destroy(struct arena *arena)
{
    if (!arena)
        return;
    for (guint i = arena->owned->len; i-- > 0;) {
        struct owned *owned = &g_array_index(arena->owned, struct owned, i);
        owned->destroy(owned->object);
    }
    g_array_unref(arena->owned);
    g_free(arena);
}

void *arena_own(struct arena *arena, void *object, GDestroyNotify destroy)
{
    struct owned owned = {object, destroy};
    g_array_append_val(arena->owned, owned);
    return object;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    size = (MAX(size, 1) + alignof(max_align_t) - 1) & -alignof(max_align_t);
    if (size > CHUNK_SIZE / 4)
        return arena_own(arena, g_malloc0(size), g_free);
    if (size > arena->room) {
        arena->unused = arena_own(arena, g_malloc(CHUNK_SIZE), g_free);
        arena->room = CHUNK_SIZE;
    }
    void *memory = arena->unused;
    arena->unused += size;
    arena->room -= size;
    return memset(memory, 0, size);
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    void *copy = arena_alloc(arena, size);
    return size ? memcpy(copy, data, size) : copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    return memcpy(arena_alloc(arena, length + 1), text, length);
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_strndup(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return arena_own(arena, text, g_free);
}

GPtrArray *arena_list(struct arena *arena)
{
    return arena_own(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}

/* Memory that is freed all at once: syntax trees, IR, probe sites. */
#pragma once

#include <glib.h>

typedef struct arena arena_t; /* the typedef is for g_autoptr */

struct arena *arena_create(void);
void arena_destroy(struct arena *arena);

/* Zeroed, and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t size);
#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))

void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Calls destroy(object) when the arena goes, latest first. Returns the object. */
void *arena_own(struct arena *arena, void *object, GDestroyNotify destroy);
/* An empty list that lives as long as the arena. */
GPtrArray *arena_list(struct arena *arena);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(arena_t, arena_destroy)

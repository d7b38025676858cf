#include "runtime/stacks/names/origin.h"

void *origin_create(struct naming *naming, size_t size, GDestroyNotify close)
{
    struct arena *arena = arena_create();
    struct texts *texts = arena_own(arena, texts_create(), (GDestroyNotify)texts_destroy);
    struct origin *origin = arena_own(arena, arena_alloc(arena, size), close);
    *origin = (struct origin){.naming = naming, .arena = arena, .texts = texts};
    return origin;
}

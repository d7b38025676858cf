#include "runtime/cli/sources.h"

#include <string.h>

/* The text may hold a NUL, which the compiler then points at. */
static const struct source *copy_source(struct arena *arena, const char *name, const char *text, size_t length)
{
    struct source source = {arena_strdup(arena, name), arena_copy(arena, text, length + 1), .length = length};
    return arena_copy(arena, &source, sizeof source);
}

const struct source *source_from_text(struct arena *arena, const char *name, const char *text)
{
    return copy_source(arena, name, text, strlen(text));
}

const struct source *source_from_string(struct arena *arena, const char *name, const GString *text)
{
    return copy_source(arena, name, text->str, text->len);
}

struct source *source_from_pieces(struct arena *arena, const GArray *pieces)
{
    struct source source = {TYPED_NAME, "", .piece_count = pieces->len};
    source.pieces = arena_copy(arena, pieces->data, pieces->len * sizeof(struct location));
    return arena_copy(arena, &source, sizeof source);
}

void pieces_append(GArray *pieces, const struct source *source)
{
    struct location whole = source_whole(source);
    g_array_append_vals(pieces, source->pieces ?: &whole, MAX(source->piece_count, 1));
}

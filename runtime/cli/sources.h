/* Making a struct source from text, or from pieces of others, so that messages cite each as the user wrote it. */
#pragma once

#include "lang/source.h"
#include "lib/arena.h"

#define TYPED_NAME "<input>" /* of text that is in no file */

/* Each copies what it is given into the arena. */
const struct source *source_from_text(struct arena *arena, const char *name, const char *text);
const struct source *source_from_string(struct arena *arena, const char *name, const GString *text);
/* `pieces` is an array of struct location, whose sources must last as long as the result. */
struct source *source_from_pieces(struct arena *arena, const GArray *pieces);

/* Appends all of a source to such an array. */
void pieces_append(GArray *pieces, const struct source *source);

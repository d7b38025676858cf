/* Memory that is handed out in order. Taking some of the pieces again, in that order, never gives a later place. */
#pragma once

#include <glib.h>

/* Starts as zeros. */
struct pile {
    GPtrArray *blocks;
    guint taken; /* blocks, of which the last has `room` left */
    size_t room;
};

/* At most 2 MB, and a multiple of 8. Not cleared. */
void *pile_take(struct pile *pile, size_t size);
/* The next piece is at the start again. The old contents stay until they are written over or trimmed. */
void pile_rewind(struct pile *pile);
/* Frees the blocks after the last piece. */
void pile_trim(struct pile *pile);
void pile_clear(struct pile *pile);

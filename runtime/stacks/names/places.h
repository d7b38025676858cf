/* The one `struct place` of each place in code, so that each is looked up once. */
#pragma once

#include "runtime/stacks/names/origin.h"

/* Copies, and the place of which nothing is known, go in `arena` and `texts`. */
struct places *places_create(struct naming *naming, struct arena *arena, struct texts *texts);
void places_destroy(struct places *places);

/* `is_settled` becomes false if the frame is JIT code that may yet turn out to be another place. */
struct place *places_of_frame(struct places *places, const struct raw_stack *stack, const struct raw_frame *frame,
                              bool *is_settled);
struct place *places_get(struct places *places, const struct place_key *key);
/* Frees the places of these held files and address spaces. */
void places_forget(struct places *places, const GPtrArray *owners);
/* The place with the same contents as one from a recording. */
struct place *places_copy(struct places *places, const struct code_place *known);

static inline struct place *place_with_detail(struct place *place, enum detail detail)
{
    if (place->detail < detail && place->key.origin) {
        const struct frame_name *names = place->known.names;
        place->key.origin->describe(place->key.origin, place, detail);
        if (place->known.names != names)
            place->style = STYLE_ADDRESSES; /* its text is out of date */
    }
    return place;
}

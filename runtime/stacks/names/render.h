/* Stacks as text, in each `enum stack_style`. */
#pragma once

#include "runtime/stacks/names/origin.h"

/* How much must be known of each place. */
enum detail render_detail(enum stack_style style);
/* Whether the style tells of the innermost frame alone. */
bool render_is_of_one_frame(enum stack_style style);
/* Each of the frames' places is the start of a `struct place`. */
void render_stack(const struct stack *stack, enum stack_style style, GString *out);

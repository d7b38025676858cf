/* What was missing from the stacks that a run showed, and what to do about it. */
#pragma once

#include "runtime/stacks/names/origin.h"

struct shortfall *shortfall_create(void);
void shortfall_destroy(struct shortfall *shortfall);

/* A stack counts once, however often it is shown. Its places are as render_stack takes them. */
void shortfall_note(struct shortfall *shortfall, const struct stack *stack);
/* Should the stack come back, it counts anew. */
void shortfall_forget(struct shortfall *shortfall, uint64_t id);
/* One line on stderr, or none; with `in_detail`, one more for each file and each reason for a cut. */
void shortfall_print(const struct shortfall *shortfall, bool in_detail);

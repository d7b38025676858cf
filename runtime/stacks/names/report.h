/* What was missing from the stacks that a run showed, and what to do about it. */
#pragma once

#include "runtime/stacks/names/origin.h"

struct report *report_create(void);
void report_destroy(struct report *report);

/* A stack counts once, however often it is shown. Its places are as render_stack takes them. */
void report_note(struct report *report, const struct stack *stack);
/* One line on stderr, or none; with `in_detail`, one more for each file and each reason for a cut. */
void report_print(const struct report *report, bool in_detail);

/* What the prompt shows for the bare name of an array, an aggregate or a stack. */
#pragma once

#include "runtime/cli/repl/store.h"

/* False if println can show it. */
bool inspection_is_needed(const struct stored_global *stored);
/* Statements that print the largest elements, with stacks as named frames. */
char *inspection_write(const struct stored_global *stored);

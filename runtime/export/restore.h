/* Putting saved values back into an interpreter's globals: those of a recording, or of the prompt. */
#pragma once

#include "runtime/vm/vm.h"

bool globals_have_same_types(const struct ir_global *a, const struct ir_global *b);
bool histograms_are_equal(const struct histogram *a, const struct histogram *b);

/* `cells` is the keys, then the value. False if the array is full. */
bool restore_element(struct vm *vm, const struct ir_global *global, const union value *cells);

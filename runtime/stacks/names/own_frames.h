/* The frames that probing adds to a kernel stack: the handler, the code that called it, and trampolines further out. */
#pragma once

#include "runtime/stacks/stacks.h"

/* Leaves alone a sample that interrupted a BPF program. `frames` are the stack's, and are changed in place. */
void drop_own_frames(struct stack *stack, struct frame *frames);

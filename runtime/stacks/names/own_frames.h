/* A kernel stack that a handler takes of itself starts with the handler, and with the code that called it. */
#pragma once

#include "runtime/stacks/stacks.h"

/* Leaves alone a sample that interrupted a BPF program. */
void drop_own_frames(struct stack *stack);

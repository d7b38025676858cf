/* The kernel does not say whether its unwinder reached the end of a stack. The name of the last frame does. */
#pragma once

#include "runtime/stacks/stacks.h"

/* Whether the outermost frame is code by which the kernel is entered, or in which a task or a CPU starts. */
bool reaches_kernel_start(const struct stack *stack);

/*
 * A timer runs in user space while kernel handlers go on, and may not hold their lock. This pass works out what keeps
 * it from losing their changes to the globals that live in the kernel.
 */
#pragma once

#include "lang/ir/ir.h"

enum {
    MAX_RENEWED = 32, /* globals: each has a bit in the epoch */
};

/* Before placement: marks the aggregates that a timer and the kernel both add samples to. */
void find_shared_aggregates(const struct ir_program *program, bool *is_shared);
/* After globals have their classes: fills in each timer's `resets`, and each global's `race` and `renewal_bit`. */
void plan_timers(struct ir_program *program);

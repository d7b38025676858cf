/* All that a run does by the clock, in one queue: timer probes, --every, the status line and -T. */
#pragma once

#include "lang/ir/ir.h"
#include "lib/clock.h"

struct timer {
    enum {
        TIMER_PROBE,
        TIMER_EXPORT,
        TIMER_STATUS,
        TIMER_LIMIT,
    } kind;
    uint64_t interval_ns, jitter_ns;
    const struct ir_handler *handler; /* TIMER_PROBE */
    unsigned site;
    uint64_t due_ns;
};

/* `timers` is an array of struct timer. Those that are due together fire in the order of their adding. */
void timers_add(GArray *timers, struct timer timer, uint64_t start_ns);
/* The one that is due first, or NULL. */
struct timer *timers_next(GArray *timers);
/* Sets when it is next due. */
void timer_rearm(struct timer *timer, uint64_t now_ns);

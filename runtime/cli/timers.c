#include "runtime/cli/timers.h"

void timer_rearm(struct timer *timer, uint64_t now_ns)
{
    uint64_t interval = timer->interval_ns;
    /* Ticks are made up for after a hiccup, so that their count is right, but not after a suspension. */
    if (now_ns > timer->due_ns + NS_PER_SECOND)
        timer->due_ns = now_ns;
    if (timer->jitter_ns) {
        double jitter = (double)MIN(timer->jitter_ns, interval);
        interval += (uint64_t)(int64_t)g_random_double_range(-jitter, jitter);
    }
    timer->due_ns += MIN(interval, (uint64_t)INT64_MAX);
}

void timers_add(GArray *timers, struct timer timer, uint64_t start_ns)
{
    timer.due_ns = start_ns;
    timer_rearm(&timer, start_ns);
    g_array_append_val(timers, timer);
}

struct timer *timers_next(GArray *timers)
{
    struct timer *next = NULL;
    for (guint i = 0; i < timers->len; i++) {
        struct timer *timer = &g_array_index(timers, struct timer, i);
        if (!next || timer->due_ns < next->due_ns)
            next = timer;
    }
    return next;
}

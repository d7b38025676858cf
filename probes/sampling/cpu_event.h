/* One perf event on one CPU, and the account of the times when it took no samples. */
#pragma once

#include "probes/perf_event.h"

struct cpu_event {
    struct perf_event_attr attributes;
    int cpu, program;
    int descriptor, link;              /* -1 while it is closed */
    struct perf_event_mmap_page *ring; /* where the kernel tells of throttling */

    int64_t silent_since_ns; /* 0 while it samples */
    enum silence_cause cause;
    bool is_restarted;
    int64_t silent_ns[SILENCE_CAUSES];
};

/* On failure errno says why: ENODEV if the CPU is offline. */
bool cpu_event_open(struct cpu_event *event);
/* Replaces the event, which ended when its CPU went offline. If the CPU is back, then since `since_ns`. */
bool cpu_event_reopen(struct cpu_event *event, int64_t since_ns);
/* Call it when the descriptor is readable. */
void cpu_event_read(struct cpu_event *event);
/* Returns the link, or -1, for the caller to close: that is the slow part. */
int cpu_event_close(struct cpu_event *event);
void cpu_event_add_losses(const struct cpu_event *event, struct probe_losses *losses);

/* Running a program on a perf event: what timers, counters, watchpoints, kprobes and uprobes have in common. */
#pragma once

#include "probes/family.h"

#include <linux/perf_event.h>

/* For one process (or -1) on one CPU (or -1), and not yet counting. Both give -1 on failure, and errno says why. */
int perf_event_open(struct perf_event_attr attributes, pid_t process, int cpu);
/* Attaches the program with a cookie, and enables the event. Returns the link, which keeps the event open. */
int perf_event_start(int event, int program, uint64_t cookie);
/* Does both, and passes the link to probes_hold. */
bool perf_event_attach(struct probes *probes, struct perf_event_attr attributes, pid_t process, int cpu, int program,
                       uint64_t cookie);

/* Whether its period is in nanoseconds. */
bool perf_event_is_clock(const struct perf_event_attr *attributes);
/* kernel.perf_event_max_sample_rate, which the kernel lowers by itself when samples take long. */
int64_t perf_event_fastest_rate(void);

/* Sets the type for the event source "kprobe" or "uprobe", and its return flag. False if the kernel lacks it. */
bool perf_event_choose_probe(struct perf_event_attr *attributes, const char *source, bool is_return);

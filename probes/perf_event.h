/* Running a program on a perf event: what timers, counters, watchpoints, kprobes and uprobes have in common. */
#pragma once

#include "probes/family.h"

#include <linux/perf_event.h>

/*
 * Opens the event for one process (or -1) on one CPU (or -1), attaches the program with a cookie, enables it, and
 * passes it to probes_hold. On failure errno says why.
 */
bool perf_event_attach(struct probes *probes, struct perf_event_attr attributes, pid_t process, int cpu, int program,
                       uint64_t cookie);
/* The same on each CPU that is online. */
bool perf_event_attach_everywhere(struct probes *probes, struct perf_event_attr attributes, int program,
                                  uint64_t cookie);

/* Sets the type for the event source "kprobe" or "uprobe", and its return flag. False if the kernel lacks it. */
bool perf_event_choose_probe(struct perf_event_attr *attributes, const char *source, bool is_return);

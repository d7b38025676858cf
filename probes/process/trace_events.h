/*
 * Definitions of uprobes in tracefs. A definition sets no breakpoint, but it outlives its maker. So a process of its
 * own, the sweeper, removes them when the run has ended in any way. It is also their last user, which spares the run
 * the tenth of a second that the kernel takes to let go of each.
 *
 * Each run has a random number. It is in the names of its events, and the run and its sweeper lock that byte of
 * `uprobe_events`. So a sweeper can tell, from any pid namespace, what was left when another one was killed.
 */
#pragma once

#include "probes/process/breakpoints.h"

struct trace_events;

bool trace_events_can_be_defined(void);

/* Starts the sweeper. NULL, with errno, on failure. */
struct trace_events *trace_events_create(void);
/* Once nothing of ours uses the events. */
void trace_events_destroy(struct trace_events *events);

/*
 * One event for all the breakpoints, each with its cookie as its argument. Their program is attached to it, for as long
 * as `holder` keeps that. Gives its id, or 0 with errno.
 */
uint32_t trace_events_define(struct trace_events *events, const struct breakpoints *breakpoints, struct probes *holder);

/*
 * Breakpoints that a task passes on to its children, and keeps across exec, with no moment without them. They are a
 * trace event, defined in tracefs, and perf events on it that are inherited. Nothing else will do: a link follows one
 * process or all, and a perf event that names its file itself makes fork fail.
 */
#pragma once

#include "probes/process/breakpoints.h"

/* That takes root and tracefs. */
bool heritage_is_possible(struct probes *probes);
/*
 * At a switch between related tasks, the kernel may just swap their events, and the first to exit then takes the
 * other's breakpoints with it. Before Linux 6.12 it cannot be told not to.
 */
bool heritage_can_be_swapped(void);

/* One event has one cookie, so each breakpoint carries its site's key, which this expression reads. */
#define HERITAGE_SELECTOR "__uprobe_key()"

/* Defines the event, with the cookies as keys. `holder` keeps the program on it. Gives its id, or 0 with errno. */
uint32_t heritage_create(struct probes *probes, const struct breakpoints *breakpoints, struct probes *holder);
/*
 * To a thread and whatever it starts from now on. `holder` keeps that alive. On failure errno says why. To set the
 * breakpoints in one process, the kernel passes over all that map the file; so for many, defer that, and deliver once.
 */
bool heritage_give(uint32_t event, pid_t thread, bool is_deferred, struct probes *holder);
bool heritage_deliver(uint32_t event);
/* Keeps a process's breakpoints safe from swaps, and its main thread's children from now on out of them. */
bool heritage_anchor(uint32_t event, pid_t process, struct probes *holder);
/* Once every holder has let go: has the events' definitions removed. */
void heritage_end(struct probes *probes);

/*
 * The kernel ends a CPU's perf events for good when it goes offline, so their owners must open them again. This says
 * when to look: at each uevent of a CPU that comes online, and once a second, since waking from suspend sends none.
 * A tracepoint tells of both, but attaching to one can take longer than all the rest of starting.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>

struct cpu_arrivals;

/* Adds its descriptors to an epoll set, with that data. */
struct cpu_arrivals *cpu_arrivals_create(int epoll, epoll_data_t data);
void cpu_arrivals_destroy(struct cpu_arrivals *arrivals);
/* Call it when epoll says so. Returns 0 if no CPU has come, or else the monotonic time since when one may be there. */
uint64_t cpu_arrivals_take(struct cpu_arrivals *arrivals);

/* For an enabled event on one CPU, whose read_format has PERF_FORMAT_TOTAL_TIME_ENABLED. False for -1. */
bool cpu_event_is_alive(int descriptor);

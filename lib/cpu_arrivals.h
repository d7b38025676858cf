/*
 * News of each CPU that comes online. The kernel ends a CPU's perf events for good when it goes offline, so their
 * owners must open them again. This hears it from a tracepoint, since waking from suspend sends no uevent.
 */
#pragma once

#include "lib/error.h"

#include <stdint.h>

struct cpu_arrivals;

/* `since_ns` is when tasks could first run there, by CLOCK_MONOTONIC. */
typedef void cpu_arrival_handler(void *context, int cpu, int64_t since_ns);

struct cpu_arrivals *cpu_arrivals_create(GError **error);
void cpu_arrivals_destroy(struct cpu_arrivals *arrivals);
/* Readable while there is news. */
int cpu_arrivals_descriptor(const struct cpu_arrivals *arrivals);
void cpu_arrivals_read(struct cpu_arrivals *arrivals, cpu_arrival_handler *handle, void *context);

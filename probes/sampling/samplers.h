/* The perf events that run on every CPU. A thread opens them on CPUs that come online, and hears of throttling. */
#pragma once

#include "probes/perf_event.h"

struct samplers *samplers_create(GError **error);
/* Passes the links, which are slow to close, to probes_hold. */
void samplers_destroy(struct samplers *samplers, struct probes *probes);
/* Runs the program on the event, on each CPU. On failure errno says why. */
bool samplers_add(struct samplers *samplers, struct perf_event_attr attributes, int program);
void samplers_add_losses(struct samplers *samplers, struct probe_losses *losses);

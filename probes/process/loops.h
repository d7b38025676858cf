/* A function whose first instruction is also the head of a loop would seem to be called at each round. */
#pragma once

#include "probes/process/site.h"

/* If the entry site is such a one, probes the jumps back too, so that its guard can tell rounds from calls. */
bool loops_guard_entry(struct probes *probes, struct user_site *site, GError **error);

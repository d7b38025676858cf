/* What this kernel and these privileges allow. */
#pragma once

#include "runtime/cli/options.h"

/* --check-system. It tries each kind of probe, on this process alone. False if no kernel probe can run. */
bool system_check(const struct options *options);
/* Before tracing stacks with capabilities in place of root: says on stderr what will go unnamed. */
void system_warn_of_limits(void);

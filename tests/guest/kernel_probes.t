#!/bin/bash
# Exact counts from each of the kernel's probe families.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/probes.sh
. "$TESTS/lib/probes.sh"
workload activity -static

watches syscalls
watches tracepoints
KNOWN='set here' watches library_values
sees functions -c "$WORK/activity $WORK"
done_testing

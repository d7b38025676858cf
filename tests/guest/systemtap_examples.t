#!/bin/bash
# Those of Debian's SystemTap examples that probe kernel functions. The line below has the workload built on the host.
: <<'END'
workload activity -static
END
exec "$(dirname "$0")/../systemtap_examples.t" functions

#!/bin/bash
# User probes on older kernels: 6.1 sets each breakpoint through a perf event.
# shellcheck disable=SC2016 # the scripts have their own $
. "$(dirname "$0")/../lib/tap.sh"
. "$(dirname "$0")/../lib/user_probes.sh"

workload user_library -g -shared -fPIC -o "$WORK/libtotal.so"
workload user_tree -g -pthread -L"$WORK" -ltotal -Wl,-rpath,'$ORIGIN'
workload user_marks
workload user_returns -g
check_process_tree
serve other "$WORK/user_tree"
check_inheritance
check_running_target other "$server"
stop_servers
check_lost_returns
check_markers

run -c "$WORK/user_returns" -e '
global right
probe process.function("deep").return { right += $return == $levels }
probe process.function("tail").return { println($value, " ", $return, " ", usymname(uaddr())) }
probe end { println(right) }'
is "both kinds of return probe" "${out/survived$'\n'/}$err" $'10 21 main\n100'
done_testing

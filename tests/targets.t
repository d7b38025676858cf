#!/bin/bash
# Who counts as the target: all its descendants, and nobody else.
# shellcheck source=tests/lib/tap.sh disable=SC2119
. "$(dirname "$0")/lib/tap.sh"
needs_root
workload relay
workload chosen_pid
cd "$WORK" || exit

./relay &
start --target-only -x $! -e 'probe syscall.getsid { println(execname()) }'
touch stop
finish
is '-x keeps up with a target that forks while stacktap starts' "$out" relay

cat >reuse <<'SCRIPT'
mkfifo ended go
"$1" --target-only -e 'probe syscall.getsid { println(pid()) }' -c "sh -c './chosen_pid; echo >ended; read x <go'" &
read -r _ <ended
./chosen_pid && echo reused >reused
echo >go
wait
SCRIPT
is "a stranger that gets a descendant's pid is not taken for it" \
    "$(unshare --pid --fork --mount-proc sh reuse "$STACKTAP") $(<reused)" '500 reused'

before=$(date +%s)
out=$(unshare --time --boottime 1000000 --monotonic 1000000 --fork "$STACKTAP" --target-only -c ./relay \
    -e 'probe syscall.getsid { println(gettimeofday_s()) }')
ok 'a time namespace leaves the time of day alone' test "$before" -le "$out" -a "$out" -le "$(date +%s)"
run --target-only -c true -e 'probe kernel.trace("page_fault_user") { faults[execname()]++ } global faults'
like "starting the command adds no page faults of stacktap's" "$out" '^faults\["true"\]=[0-9]+$'
done_testing

#!/bin/bash
# Whatever happens to stacktap or to its output, the target goes on, and nothing is left in the kernel.
# shellcheck source=tests/lib/tap.sh disable=SC2016,SC2094
. "$(dirname "$0")/lib/tap.sh"
needs_root
cd "$WORK" || exit
workload many_calls
PATH=$PATH:/usr/sbin

calls=300000
prints='probe syscall.getppid { printf("line %064d\n", tid()) }'
is_done() { grep -qs '^done$' "$1"; }

"$STACKTAP" -v -s 1 --target-only -e "$prints" -c "./many_calls $calls" 2>stalled.err | {
    await is_done stalled.err && touch finished
    wc -l >lines
}
ok 'the target finishes while the reader is stalled' test -e finished
lost=$(sed -n 's/.* handed off, \([0-9]*\) lost$/\1/p' stalled.err)
is 'and each line is printed or counted as lost' "$((lost > 0)) $(($(<lines) + lost))" "1 $calls"

"$STACKTAP" --target-only -e "$prints" -c "./many_calls $calls" 2>closed.err | head -n 1 >/dev/null
like 'a closed pipe ends the run' "${PIPESTATUS[0]} $(<closed.err)" '^1 .*Broken pipe'
ok 'but not the target' await is_done closed.err
run --target-only -o /dev/full -e "$prints" -c "./many_calls $calls"
like 'a full disk ends the run' "$status $err" '^1 .*No space left'
ok 'but not the target' await is_done stderr

echo 'probe syscall.write { println("a write") } probe timer.ms(10) { println("tick") }' >writes.stp
bash -c 'exec "$0" -x $$ --target-only -T 0.1 writes.stp' "$STACKTAP" >own
is 'tracing our own writes does not feed on itself' "$(sort own | uniq -c | xargs)" '10 tick'

# The target is the shell, so its descendants are stacktap and the reader. tests/guest/feedback.t has the whole machine.
cat >piped <<'SCRIPT'
mkfifo through
tee seen <through >/dev/null &
exec 3>through
until [[ $(<"/proc/$!/comm") == tee ]]; do :; done
"$1" -x $$ --target-only -e "$2" >&3 3>&- 2>echoes &
until [[ $(<seen) == *ready* ]]; do :; done 2>/dev/null
kill -INT $! && exec 3>&- && wait
SCRIPT
for point in syscall.write 'kernel.trace("sys_enter")'; do
    rm -f through seen
    timeout "${TEST_TIMEOUT:-120}" bash piped "$STACKTAP" "global n
        probe timer.ms(1) { if (!n++) println(\"ready\") }
        probe $point { if (execname() == \"tee\" && @choose_defined(\$id, 1) == 1) println(\"echo\") }"
    like "nor does tracing tee's, at $point" "$(cat seen echoes | xargs)" '^ready stacktap: left out [0-9]+ prints'
done

for signal in INT TERM HUP; do
    start --target-only -e 'global n probe syscall.getppid { n++ } probe end { println("end ", n) }' \
        -c './many_calls 1000; exec sleep 600'
    await is_done stderr
    finish $signal
    like "after SIG$signal, end sees every event" "$status $out" '^0 end 100[01]$' # the shell may make one
done

held() { cat "/proc/$tracer"/fdinfo/* | sed -n 's/^\(prog\|map\)_id:\s*/\1 /p' | sort -u; }
none_remains() {
    local kind id
    while read -r kind id; do ! bpftool "$kind" show id "$id" >/dev/null 2>&1 || return; done <objects
}
stacks='global s probe timer.profile, syscall.read, process("./many_calls").function("call_once") { s[ubacktrace()]++ }'
mkfifo go
start --target-only -e "$stacks" -c 'cat go >survived'
held >objects
ok 'a run holds maps and programs' matches "$(<objects)" 'map [0-9].*prog [0-9]'
none_remains
is 'which bpftool can see' $? 1
finish KILL
ok 'none outlives SIGKILL' await none_remains
echo yes >go
ok 'and the command goes on' await test -s survived

# The pipe stays open for as long as a child, waiting or stopped, holds it.
killed_after() {
    { timeout --foreground -s KILL "$1" "$STACKTAP" --target-only -e "$stacks" -c './many_calls 20000' 2>&1; } \
        2>/dev/null | timeout "${TEST_TIMEOUT:-120}" cat >/dev/null
}
for delay in 0.001 0.003 0.01 0.02 0.04 0.08 0.16; do
    ok "SIGKILL after $delay s leaves no child behind" killed_after $delay
done
done_testing

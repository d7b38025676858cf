#!/bin/bash
# SIGKILL at moments spread over a whole run, from its start to its teardown, leaves nothing behind.
# shellcheck source=tests/lib/soak.sh disable=SC2016
. "$(dirname "$0")/../lib/soak.sh"
. "$TESTS/lib/tracefs.sh"
PATH=$PATH:/usr/sbin
workload user_marks -o marks
workload many_calls
kills=${KILLS:-100}

mkfifo requests replies
./marks serve <requests >replies &
server=$!
exec 8>requests 9<replies
semaphore() { echo >&8 && head -n 1 <&9; }
code() {
    local start end
    IFS='- ' read -r start end _ < <(grep -m 1 'r-xp.*/marks$' "/proc/$server/maps")
    dd if="/proc/$server/mem" bs=1 skip=$((0x$start)) count=$((0x$end - 0x$start)) status=none | cksum
}
semaphore >/dev/null
clean_code=$(code)

cat >everything.stp <<'SCRIPT'
global stacks, last
probe process($1).mark("guarded"), process($1).function("main"), process($1).function("main").return,
    process.library("libc.so*").function("getppid").call, process.library("libc.so*").function("getppid").return,
    process("./many_calls").function("call_once"), syscall.getppid, kernel.trace("sched_switch"), timer.profile {
    stacks[ubacktrace()]++
    last[tid()] = last[tid()] + 1
}
SCRIPT
# The command holds the pipe open for as long as it exists, waiting or stopped.
launch() {
    rm -f pipe && mkfifo pipe
    timeout "$TEST_TIMEOUT" cat pipe >/dev/null 8>&- &
    reader=$!
    { setsid "$STACKTAP" -w --target-only -c './many_calls 5000' everything.stp $server 2>&1 8>&- & } >pipe
    tracer=$!
}
is_gone() {
    local kind id
    while read -r kind id; do ! bpftool "$kind" show id "$id" &>/dev/null || return; done <objects
}
is_clean() { [[ $(semaphore) == 0 && $(code) == "$clean_code" ]]; }

# Prints the microseconds that a whole run takes, if it works.
time_a_run() {
    local began=${EPOCHREALTIME/./}
    launch
    wait $tracer && echo $((${EPOCHREALTIME/./} - began))
}
microseconds=$(for _ in 1 2 3; do time_a_run; done | sort -n | head -n 1)
ok 'the run works if it is left alone' test -n "$microseconds"

with_objects=0 with_probes=0 objects_left=0 probes_left=0 children_left=0 with_events=0 events_left=0
for ((moment = 0; moment < kills; moment++)); do
    launch
    sleep "$((microseconds * moment / kills))e-6"
    # Stopped first, to see what it holds.
    kill -STOP $tracer
    cat "/proc/$tracer"/fdinfo/* | sed -n 's/^\(prog\|map\|link\)_id:\s*/\1 /p' | sort -u >objects
    [[ ! -s objects ]] || ((++with_objects))
    [[ $(semaphore) == 0 || $(code) == "$clean_code" ]] || ((++with_probes))
    defined=$(definitions_of $tracer)
    [[ ! $defined ]] || ((++with_events))
    # Every other time, its whole process group.
    ((moment % 2)) || kill -KILL -- -$tracer
    kill -KILL $tracer
    wait $tracer
    wait $reader || ((++children_left))
    await is_gone || ((++objects_left))
    await is_clean || ((++probes_left))
    [[ ! $defined ]] || await is_undefined "$defined" || ((++events_left))
done 2>/dev/null
exec 8>&-

echo "# $kills kills within $((microseconds / 1000)) ms: $with_objects with BPF objects, $with_probes with probes," \
    "$with_events with events in tracefs"
ok 'some kills came with probes in place, and some without' \
    test $with_objects -gt 0 -a $with_events -gt 0 -a $with_probes -gt 0 -a $with_probes -lt "$kills"
is 'no program, map or link remains' $objects_left 0
is 'no breakpoint or semaphore remains' $probes_left 0
is 'no definition remains in tracefs' $events_left 0
is 'no child is left waiting or stopped' $children_left 0
ok 'the traced server ends normally' wait $server
done_testing

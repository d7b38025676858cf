#!/bin/bash
# Handlers that interrupt and preempt each other, two tracers at once, a pid namespace, and a reader that has stalled.
# shellcheck source=tests/lib/soak.sh disable=SC2094,SC2119
. "$(dirname "$0")/../lib/soak.sh"
workload pressure -fno-optimize-sibling-calls -o pressure
export COUNT=${COUNT:-400000} WORKERS=16

# beside_timer POINT STATEMENT RESULT: a sample may be skipped, if that is reported. No call may.
beside_timer() {
    run -w --target-only -c './pressure busy' -e "global total, seen, samples
        probe $1 { $2 }
        probe timer.profile.freq.hz(2000) { samples++; $2 }
        probe end { print($3 - samples) }"
    echo "# $1 { $2 }: $(lost) lost"
}
for point in syscall.getsid 'process.function("mark")' 'process.function("mark").return'; do
    beside_timer "$point" 'total = total + 1' total
    is "$point: a scalar that is read and then written" "$status $out" "0 $COUNT"
    beside_timer "$point" 'seen[1] = seen[1] + 1' 'seen[1]'
    is "$point: so is an element" "$status $out" "0 $COUNT"
    beside_timer "$point" 'seen[1] <<< 1' '@count(seen[1])'
    is "$point: an aggregate loses no sample either" "$status $out$err" "0 $COUNT"
done

every_stack="$((2 * COUNT)) mark repeat in_processes busy main"
both='syscall.getsid, process.function("mark")'
run --target-only -c './pressure busy' -e "$(counting "$both")" \
    -E 'global samples probe timer.profile.freq.hz(5000) { samples[ubacktrace(), backtrace()]++ }' -w \
    -E 'probe end { delete samples }'
read_chains
is 'stacks are whole while a timer takes others' "$chains$err" "$every_stack"

mkfifo go
sh -c 'read -r line <go; exec ./pressure busy' &
target=$!
script=$(counting 'syscall.getsid, process("./pressure").function("mark")')
"$STACKTAP" -v --target-only -x $target -e "$script" >other.out 2>other.err &
other=$!
await grep -qs 'the probes are live' other.err
start --target-only -x $target -e "$script"
echo >go
finish
read_chains
is 'the second of two tracers sees everything' "$chains $(lost)" "$every_stack 0"
wait $other
out=$(<other.out) err=$(<other.err)
read_chains
is 'and so does the first' "$chains $(lost)" "$every_stack 0"

# Its neighbour makes the same calls under the same pids.
contained() { unshare --pid --fork --mount-proc "$@"; }
contained ./pressure busy &
contained "$STACKTAP" --target-only -c './pressure busy' -e "$(counting "$both")" >stdout 2>stderr
collect
wait
read_chains
is 'in a pid namespace, only the target is seen' "$chains$err" "$every_stack"
contained "$STACKTAP" --target-only -c './pressure busy' -e 'global calls, children
    probe syscall.getsid { calls[pid(), tid(), ppid()]++ }
    probe end { foreach ([p, t, parent] in calls) children += p == t && p < 100 && parent == target() }
    probe end { print(children) }' >stdout 2>stderr
collect
is 'under the pids that it has there' "$out$err" $WORKERS

# stalled HANDLER: nothing is read until the target has finished. Sets $lines to the number that start with "event".
stalled() {
    rm -f finished
    "$STACKTAP" --target-only -c "sh -c './pressure busy; touch finished'" \
        -e "global seen probe syscall.getsid { $1 }" -w 2>stderr | {
        await test -e finished && grep -c ^event >lines
    }
    status=${PIPESTATUS[*]} err=$(<stderr) lines=$(<lines)
    echo "# $lines lines, $(lost) lost"
}
stalled 'printf("event %s\n%s\n", sprintf("%200d", tid()), sprint_ubacktrace())'
is 'behind a stalled reader, each print is made or counted' "$status $((lines + $(lost)))" "0 0 $COUNT"
stalled 'seen[1] = 1; text = sprintf("%200d", tid()); foreach (key in seen) printf("event %s\n", text)'
is 'and so is each hand-off' "$status $((lines + $(lost)))" "0 0 $COUNT"
done_testing

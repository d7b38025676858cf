#!/bin/bash
# Each recipe finds a problem that was planted for it, and exports its stacks.
. "$(dirname "$0")/lib/tap.sh"
. "$TESTS/lib/recipes.sh"
needs_root
workload planted -g -pthread

recipe cpu time
like "cpu: the hot function comes first" "$out" $'FUNCTION\n +[0-9]+ +[0-9]+%  burn\n'
ok "cpu: 100 ms give about 100 samples" weighs '^planted;.*main;.*burn' 30 300
is "cpu: of the target alone" "$(grep -vc '^planted;\|^stacktap;' "$WORK/stacks.folded")" 0

check_sleep_recipe

recipe wall time
ok "wall: the time on the CPU" weighs '^running;.*burn' 30000 300000
ok "wall: and the time off it" weighs '^sleeping;.*nap' 30000

recipe wakeups wake
ok "wakeups: the sleeper with its waker" weighs 'consume;.*produce;' 19000

recipe runqueue time -G top=100
like "runqueue: a wait after each nap" "$out" $'[0-9]+ us in [3-9] waits of planted\n[^\n]*clock_nanosleep'
ok "runqueue: each took some time" weighs ';nap;' 1

recipe allocations heap
is "allocations: the bytes of each stack" "$(weight ';forget;') $(weight ';tidy;')" "40000 14000"
like "allocations: and their number" "$out" '54000 bytes in 160 allocations in all'

check_leak_recipe

recipe faults pages
like "faults: one for each page" "$out" $'^300 faults in planted\n[^\n]* : touch\\+'

recipe futex lock
like "futex: the one wait for the lock" "$out" '^[0-9]+ us in 1 waits of planted.*post_entry'
ok "futex: of 20 ms" weighs post_entry 19000

recipe syscalls calls -G top=100
like "syscalls: counts" "$out" 'getppid +25 +0 '
like "syscalls: errors" "$out" 'openat +(2[5-9]|[3-9][0-9]) +(2[5-9]|[3-9][0-9]) '
ok "syscalls: stacks" weighs 'call_kernel;.*getppid' 1

recipe slowcalls time -G min_us=15000
like "slowcalls: the naps" "$out" 'us in 3 calls of clock_nanosleep by planted.* : nap\+'

recipe opens calls -G failed=1
is "opens: each attempt" "$(grep -c 'planted  *ENOENT  *"/absent/planted"' <<<"$out") $(weight call_kernel)" "25 25"

recipe execs exec
is "execs: each program" "$(grep -c ' true planted$' <<<"$out") $(weight ';launch;')" "3 3"

recipe kmalloc calls
ok "kmalloc: the pipes' buffers" weighs 'call_kernel;.*alloc_pipe_info' $((25 * 16 * 40))

recipe latency time nap
like "latency: three calls of 20 ms or more" "$out" 'nap: 3 calls, of ([2-9][0-9]{7}|[0-9]{9,}) ns on average'

recipe callgraph recurse fibonacci
is "callgraph: calls and returns, indented" "$(sed -n 's/.*):\( *[-<].\) fibonacci/\1/p' <<<"$out" | tr '\n' ,)" \
    "-> n=0x3, -> n=0x2,  -> n=0x1,  <- return=0x1,  -> n=0x0,  <- return=0x0, <- return=0x1, -> n=0x1,$(
    ) <- return=0x1,<- return=0x2,"
is "callgraph: and their stacks" "$(weight fibonacci)" 5

# A guest, which can make a disk of its own, runs this one.
run -p4 blockio
is "blockio: loads" "$status $err" "0 "
done_testing

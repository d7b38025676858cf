#!/bin/bash
# In a guest with many CPUs, some offline, where handlers can be preempted.
# shellcheck disable=SC2119
if [[ ! ${PREBUILT-} ]]; then
    GUEST_CPUS=${GUEST_CPUS:-16} exec "$(dirname "$0")/../guest/run" "${KERNEL:-6.12}" "$(realpath "$0")"
fi
# shellcheck source=tests/lib/soak.sh
. "$(dirname "$0")/../lib/soak.sh"
workload pressure -fno-optimize-sibling-calls
last=$(($(nproc) - 1))
switch_cpu() { echo "$2" >"/sys/devices/system/cpu/cpu$1/online"; }

cat >each_cpu <<'SCRIPT'
for cpu; do COUNT=200 taskset -c $cpu ./pressure busy & done
wait
SCRIPT
script='global calls, stacks, samples
    probe syscall.getsid { calls[cpu()]++; stacks[ubacktrace()]++ }
    probe timer.profile.freq.hz(20) { samples++ }
    probe end {
        foreach (cpu+ in calls) printf("%d:%d ", cpu, calls[cpu])
        foreach (s in stacks) print(stacks[s])
        if (!samples) print(" and no samples")
    }'
# expected CPU...
expected() { printf '%d:200 ' "$@" && echo $((200 * $#)); }

mapfile -t all < <(seq 0 $last)
run --target-only -c "sh each_cpu ${all[*]}" -e "$script"
is "each of ${#all[@]} CPUs is counted, under one stack" "$out$err" "$(expected "${all[@]}")"

switch_cpu 1 0 && switch_cpu $last 0
some=(0 "${all[@]:2:last-2}")
run --target-only -c "sh each_cpu ${some[*]}" -e "$script"
is 'with the second and the last offline' "$out$err" "$(expected "${some[@]}")"

mkfifo go
start --target-only -c "sh -c 'read -r line <go; sh each_cpu 0 1 $last'" -e "$script"
switch_cpu 1 1 && switch_cpu $last 1 && switch_cpu 2 0
echo >go
finish
is 'CPUs come and go during a run' "$status $out $(lost)" "0 $(expected 0 1 $last) 0"

for ((cpu = 2; cpu <= last; cpu++)); do switch_cpu $cpu 0; done
ok 'the kernel can preempt itself' eval 'echo full >/sys/kernel/debug/sched/preempt'
export COUNT=32000 WORKERS=16
# preempted POINT STATEMENT
preempted() {
    run --target-only -c './pressure busy' -e "global seen probe $1 { $2 } probe end { print(seen[1]) }"
    echo "# $1 { $2 }: $(lost) of $COUNT lost"
}
for statement in 'seen[1] = seen[1] + 1' 'seen[1]++'; do
    preempted syscall.getsid "$statement"
    is "with full preemption, no system call is lost at $statement" "$out$err" $COUNT
    preempted 'process.function("mark")' "$statement"
    is 'and each hit of a user probe is made or counted' $((out + $(lost))) $COUNT
done
done_testing

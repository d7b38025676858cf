#!/bin/bash
# In a guest with many CPUs, some offline, where handlers can be preempted.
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
script='global calls, stacks, sampled
    probe syscall.getsid { calls[cpu()]++; stacks[ubacktrace()]++ }
    probe timer.profile.freq.hz(200) { sampled[cpu()]++ }
    probe end { foreach (cpu+ in calls) printf("%d:%d ", cpu, calls[cpu]); foreach (s in stacks) print(stacks[s]) }
    probe end(1) { delete sampled }'
# expected CPU...
expected() { printf '%d:200 ' "$@" && echo $((200 * $#)); }

mapfile -t all < <(seq 0 $last)
run --target-only -w -c "sh each_cpu ${all[*]}" -e "$script"
is "each of ${#all[@]} CPUs is counted, under one stack" "$out$err" "$(expected "${all[@]}")"

switch_cpu 1 0 && switch_cpu $last 0
some=(0 "${all[@]:2:last-2}")
run --target-only -w -c "sh each_cpu ${some[*]}" -e "$script"
is 'with the second and the last offline' "$out$err" "$(expected "${some[@]}")"

mkfifo go
start --target-only -w -c "sh -c 'read -r line <go; sh each_cpu 0 1 $last; taskset -c 1 timeout 3 sh -c \"while :; do :; done\"; :'" \
    -e "$script" -E 'probe end { print(" ", sampled[1] > 0) }'
switch_cpu 1 1 && switch_cpu $last 1 && switch_cpu 2 0
echo >go
finish
is 'CPUs come and go during a run' "$status ${out% *} $(lost)" "0 $(expected 0 1 $last) 0"
echo "# sampled on the new CPU: ${out##* }; $err"

for ((cpu = 2; cpu <= last; cpu++)); do switch_cpu $cpu 0; done
echo full >/sys/kernel/debug/sched/preempt
export COUNT=8000 WORKERS=16
preempted() {
    run --target-only -w -c './pressure busy' -e "global total, seen probe $1 { $2 } probe end { print($3) }"
    echo "# $1 { $2 }: $(lost) lost; $err"
}
for point in syscall.getsid 'process.function("mark")'; do
    preempted "$point" 'for (i = 0; i < 200; i++) total = total + 1' 'total / 200'
    is "$point: preemption loses no read-then-write" "$out$err" $COUNT
    preempted "$point" 'for (i = 0; i < 200; i++) seen[i % 2] <<< 1' '@count(seen[1]) / 100'
    is "$point: nor an addition" "$out$err" $COUNT
done
done_testing

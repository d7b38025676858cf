#!/bin/bash
# Perf events follow CPUs that come online, and samples that the kernel holds back are counted.
# shellcheck disable=SC2119
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
workload spin_in_call -fomit-frame-pointer
switch_cpu() { echo "$1" >/sys/devices/system/cpu/cpu1/online; }
has_printed() { grep -qx "$1" "$WORK/stdout"; }

# Each call of getpriority by `nice` starts a round.
switch_cpu 0
rounds='global round, seen
    probe syscall.getpriority { if (execname() == "nice") round++ }
    probe timer.profile.freq.hz(50), perf.sw.page_faults.sample(1) {
        if (cpu() == 1 && round && !seen[round, pp()]++) println(round, " ", pp())
    }'
start -e "$rounds"
sampled() {
    taskset -c 1 true && has_printed "$1 timer.profile.freq.hz(50)" && has_printed "$1 perf.sw.page_faults.sample(1)"
}
switch_cpu 1 && nice >/dev/null
TEST_TIMEOUT=30 ok "a CPU that comes online is sampled" await sampled 1
switch_cpu 0 && nice >/dev/null && switch_cpu 1
TEST_TIMEOUT=30 ok "and again when it returns" await sampled 2
finish INT
like "the moment before that is reported" "$status $err" '^0 .*missed [0-9.]+ ms of perf events: their CPU had only'

# Waking from suspend sends no uevent. Nor does any reach a network of another user namespace.
unshare --user --net sleep 600 &
keeper=$!
has_left() { [[ $(readlink "/proc/$keeper/ns/net") != $(readlink /proc/$$/ns/net) ]]; }
await has_left
printf '#!/bin/sh\nexec nsenter -t %d -n "%s" "$@"\n' $keeper "$STACKTAP" >"$WORK/deaf"
chmod +x "$WORK/deaf"
STACKTAP=$WORK/deaf start -e "$rounds"
switch_cpu 0 && switch_cpu 1 && nice >/dev/null
TEST_TIMEOUT=30 ok "and when it returns unannounced" await sampled 1
finish INT
kill $keeper

limit=/proc/sys/kernel/perf_event_max_sample_rate
usual=$(<$limit)
echo 250 >$limit
run -c "$WORK/spin_in_call 100" -e 'probe timer.profile { n <<< 1 } global n'
like "throttled samples are counted" "$status $err" '^0 stacktap: lost [0-9]+ samples: the kernel throttled them'
echo "$usual" >$limit
done_testing

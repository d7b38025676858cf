#!/bin/bash
# The aliases whose events come from the whole machine.
# shellcheck disable=SC2119 # finish takes no signal here
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/probes.sh
. "$TESTS/lib/probes.sh"
workload rarities -static -pthread
is_gone() { ! kill -0 "$tracer" 2>/dev/null; }

start -I "$TESTS/probes/library" "$TESTS/probes/scheduling.stp"
"$WORK/rarities" schedule
await is_gone || kill "$tracer"
finish
saw scheduling

modprobe -d "$KERNEL_ROOT" dummy numdummies=0
for device in one two; do ip link add "$device" group 7 up type dummy; done
huge=/sys/kernel/mm/transparent_hugepage/enabled
echo always >$huge
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/small
echo 8M >/sys/fs/cgroup/small/memory.max
touch "$WORK/wanted"
sees machine -c "exec >/dev/null 2>&1
    test -e $WORK/wanted && cat $WORK/wanted /sys/class/net/one/statistics/rx_bytes
    /run/busybox ifconfig one mtu 1400; ip link delete group 7
    echo never >$huge
    sh -c 'echo 0 >/sys/fs/cgroup/small/cgroup.procs; exec tail /dev/zero'; true"
echo always >$huge
rmdir /sys/fs/cgroup/small
rmmod dummy
done_testing

#!/bin/bash
# Exact counts from each of the kernel's probe families.
# shellcheck disable=SC2016 # for the inner shell
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tests/lib/probes.sh
. "$TESTS/lib/probes.sh"
workload activity -static

watches syscalls
watches tracepoints
KNOWN='set here' watches library_values
sees functions -c "$WORK/activity $WORK"
watches wildcard

truncate -s 1M /dev/shm/disk
losetup /dev/loop0 /dev/shm/disk
sees block -c 'for value in 61 60; do echo $value >/proc/sys/vm/swappiness; done
    dd if=/dev/zero of=/dev/loop0 bs=4096 count=8 oflag=direct status=none'
losetup -d /dev/loop0
rm /dev/shm/disk

refuses "a module that is not loaded is named" "module 'ext2' is not loaded" 'probe module("ext2").function("*") { }'
run -e 'probe kernel.function("p9_client_read") { }'
like "a module's function is not the kernel's" "$err" 'no probe point matches'
unlike "and no form is offered that would fail too" "$err" 'did you mean .kprobe'
done_testing

#!/bin/bash
# Hits that the kernel skips are counted, and so are modules that take their probes away.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
workload rarities -static -pthread
skipped() { sed -n 's/^stacktap: lost \([0-9]*\) hits: the kernel skipped them.*/\1/p' <<<"$err"; }

run --target-only -c "$WORK/rarities crowd" -e 'global unseen
    probe syscall.s[eh][mt]* { unseen++ }
    probe kernel.function("__x64_sys_s[eh][mt]*").return { unseen-- }
    probe end { println(unseen) }'
is "returns that had no room" "$(skipped)" "$out"
run --explain -e 'probe kernel.function("__x64_sys_s[eh][mt]*").return.maxactive(500) { println(1) }'
like ".maxactive asks for fexit, which needs none" "$out" '__x64_sys_semop[^(]*\)\.return[^(]*fexit'

# Each handler sets off its own probe once.
counts() {
    run --target-only -c "$WORK/rarities descriptors" -e "global n probe $1 { n++; $2 } probe end { print(n) }"
}
counts 'kernel.trace("page_fault_kernel")' 'n += user_int(8)'
ok "a tracepoint inside its own handler" test "$(skipped)" -ge "$out"
for family in kernel kprobe; do
    counts "syscall.sysfs { n += 0 * long_arg(2) } probe $family.function(\"copy_from_kernel_nofault\")" \
        'n += 0 * kernel_char(task_current())'
    ok "$family.function inside its own handler" test "$(skipped)" -ge "$out"
done

load() { modprobe -d "$KERNEL_ROOT" dummy numdummies=0; }
load
start -e 'probe kprobe.module("dummy").function("dummy_setup") { println(ppfunc()) }'
ip link add one type dummy && rmmod dummy && load && ip link add one type dummy
finish INT
like "a module that is loaded anew has lost its probes" "$out|$err" "^dummy_setup\|.*module 'dummy' was unloaded"
rmmod dummy

run -i <<EOF
probe kernel.function("do_sys_openat2") { if (0) println(1) }
run modprobe -d $KERNEL_ROOT dummy numdummies=0
probe module("dummy").function("dummy_setup") { println(probemod(), " ", \$dev->mtu) }
run ip link add one type dummy
EOF
like "the prompt learns of a new module" "$out$err" 'dummy 0$'
rmmod dummy

# Both file systems have a function of that name, and a search by name finds the last one's.
modprobe -d "$KERNEL_ROOT" -a vfat msdos nls_cp437 nls_ascii
truncate -s 1M /dev/shm/disk && /run/busybox mkdosfs /dev/shm/disk && mkdir "$WORK/disk"
run --target-only -c "mount -t vfat /dev/shm/disk $WORK/disk" -e '
    probe module("vfat").function("setup") { print_backtrace() }'
like "a module's function is told from its namesakes" "$out" '^ 0x[0-9a-f]+ : setup[^ ]* \[vfat\]'
umount "$WORK/disk" && rm /dev/shm/disk

run -l 'module("9pnet").trace("9p_client_req")'
is "a module's tracepoints" "$out$err" 'kernel.trace("9p_client_req")'
done_testing

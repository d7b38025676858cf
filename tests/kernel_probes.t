#!/bin/bash
# The kernel's probe families that need neither kprobes nor fentry, and the library on them.
# shellcheck disable=SC2016 # the dollars are the scripts'
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
# shellcheck source=tests/lib/probes.sh
. "$TESTS/lib/probes.sh"
needs_root
workload activity -static

watches syscalls
watches tracepoints
KNOWN='set here' watches library_values
watches library_variants

run -w --target-only -c "$WORK/activity $WORK" -e 'probe syscall.sysfs {
    println(user_char_warn(8), user_short_warn(8), user_ushort_warn(8), user_int_warn(8), user_long_warn(8),
            user_ulong_warn(8), user_string_warn(8), user_string_warn(8, "a"), user_string_n_warn(8, 1, "b"),
            user_string_n_warn(pointer_arg(2), 3), user_int_warn(pointer_arg(3)))
}'
is "a read that warns goes on" "$status:$out" 0:000000abone-2
run --target-only -c "$WORK/activity $WORK" -e 'probe syscall.sysfs { println(user_int_warn(8)) }'
like "and warns" "$status:$err" '^0:.*[Ww](arning|ARNING).*fault'
run --target-only -c "$WORK/activity $WORK" -e 'probe perf.sw.page_faults.sample(1).process {
    if (user_mode() && execname() == "activity" && !printed++) { print_regs(); printf("%016x", register("rip")) }
} global printed'
like "print_regs shows the registers" "$out" "^RIP: ${out: -16}.*R15: [0-9a-f]{16}"

run -l 'syscall.*'
for name in $(cpp -dM <<<'#include <asm/unistd_64.h>' | sed -n 's/^#define __NR_\([a-z0-9_]*\) .*/\1/p'); do
    [[ $out$'\n' == *"syscall.$name"$'\n'* ]] || missing+=("$name")
done
is "only the calls that Linux never had on x86-64 are missing" \
    "$(printf '%s\n' "${missing[@]}" | LC_ALL=C sort | xargs)" \
    "$(echo afs_syscall create_module epoll_ctl_old epoll_wait_old get_kernel_syms getpmsg nfsservctl putpmsg \
        query_module security tuxcall vserver | xargs)"
run -L 'syscall.read'
like "-L lists a call's locals and variables" "$out" 'argstr:string fd:long .*count:long \$fd:int'
run -L 'kernel.trace("sched_switch")'
like "-L lists a tracepoint's arguments" "$out" '\$prev:struct task_struct\* \$next:struct task_struct\*'
run -l 'kernel.trace("irq:softirq_*")'
is "-l takes a system and a wildcard" "${out//$'\n'/ }" \
    'kernel.trace("irq:softirq_entry") kernel.trace("irq:softirq_exit") kernel.trace("irq:softirq_raise")'
run -l 'sys**openat'
is "two stars span several names" "$out" syscall.openat
run --explain -e 'probe syscall.*, syscall.*.return { println(name) }'
like "all the calls share their handlers" "$status:$(grep -c 'runs in the kernel' <<<"$out")" '^0:2$'

run -e 'global n, kinds
    probe timer.ms(1), timer.msec(2).randomize(1), timer.us(900), timer.usec(900), timer.ns(900000), timer.nsec(900000),
          timer.hz(500), timer.jiffies(1) { if (!n[pp()]++ && ++kinds == 8) exit() }
    probe end { foreach (p+ in n) printf("%s ", p) }'
is "each unit of timer fires" "$out" 'timer.hz(500) timer.jiffies(1) timer.ms(1) timer.msec(2).randomize(1) '\
'timer.ns(900000) timer.nsec(900000) timer.us(900) timer.usec(900) '

refuses "a timer of nothing" 'must be from 1 to' 'probe timer.s(0) { }'
refuses "too wide a spread" 'randomize must be' 'probe timer.s(1).randomize(2) { }'
refuses "too fast a profile" 'must be from 1 to 100000' 'probe timer.profile.freq.hz(1000000) { }'
refuses "procfs" "no 'procfs' probes" 'probe procfs("x").read { }'
refuses "netfilter" "no 'netfilter' probes" 'probe netfilter.ip.local_out { }'
refuses "a language runtime" "no 'python3' probes" 'probe python3.module("m").function("f") { }'
refuses "a misspelt call" 'syscall\.openat' 'probe syscall.opnat { }'
refuses "a misspelt tracepoint" 'sched_switch' 'probe kernel.trace("sched_swich") { }'
refuses "a module that is not there" "'no_such' is not loaded" 'probe module("no-such").trace("*") { }'
refuses "perf's name for a system call" 'syscall\.NAME' 'probe kernel.trace("syscalls:sys_enter_read") { }'
refuses "too wide a type of counter" 'must fit in 32 bits' 'probe perf.type(0x100000001).config(0) { }'
refuses "a missing argument" 'there is .*\$prev' 'probe kernel.trace("sched_switch") { println($previous) }'
run -e 'probe procfs("x").read ?, kernel.function("no_such_function") ?, oneshot { println(pp()) }'
is "optional points that cannot work just do not match" "$status:$out" 0:begin

run --target-only -c true -e 'probe perf.type(4000).config(0) { println(1) }'
like "a counter that the machine lacks is explained" "$status:$err" '^1:.*has no counter for perf\.type\(4000\)'
run -l 'kernel.function("vfs_rea?")'
like "functions are listed, unless the kernel cannot probe them" "$status:$out$err" \
    '^0:kernel\.function\("vfs_read"\)$|^1:.*neither fentry nor kprobes'
done_testing

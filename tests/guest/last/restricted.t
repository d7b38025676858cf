#!/bin/bash
# A kernel that hides its addresses, or is locked down. That cannot be undone, so this test is a guest's last.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"
# shellcheck source=tests/lib/probes.sh
. "$TESTS/lib/probes.sh"
shows_stack() { run --target-only -c true -e "probe $1 { print_backtrace(); exit() }"; }

echo 2 >/proc/sys/kernel/kptr_restrict
refuses "a function needs addresses" 'kptr_restrict' 'probe kernel.function("vfs_read") { }'
refuses "so does a watchpoint" 'kptr_restrict' 'probe kernel.data("jiffies").write { }'
refuses "and the load average" 'kptr_restrict' 'probe begin { println(sprint_loadavg()) }'
shows_stack syscall.exit_group
like "stacks keep their names" "$status:$out" '^0:.* : do_syscall_64\+'
echo 0 >/proc/sys/kernel/kptr_restrict

mount -t securityfs securityfs /sys/kernel/security
echo integrity >/sys/kernel/security/lockdown
shows_stack 'kprobe.function("do_exit")'
like "the lockdown of Secure Boot changes nothing" "$status:$out" '^0: 0x[0-9a-f]+ : do_exit\+'

echo confidentiality >/sys/kernel/security/lockdown
shows_stack syscall.exit_group
like "the stricter one is named, with a target" "$status:$err" '^1:.*locked down'
refuses "without one" 'locked down' 'probe syscall.read { println(fd) }'
refuses "and in the interpreter" 'locked down' 'probe begin { println(pexecname()) }'
done_testing

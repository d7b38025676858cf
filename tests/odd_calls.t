#!/bin/bash
# System calls that do not just enter and return.
# shellcheck disable=SC2016 # the dollars are the scripts'
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
needs_root
workload odd_calls -static -pthread
workload exit_32 -m32 -static -nostdlib -Wl,--entry=start

# traces ARGUMENTS SCRIPT
traces() {
    run --target-only -c "$WORK/odd_calls $1" -e "$2"
    out=${out//$'\n'/|}
}

traces interfaces 'probe syscall.writev, syscall.getsid { println(name, " ", is_return()) }'
like "32-bit and x32 calls are counted, and not taken for others" "$out|$err" \
    '^writev 0\|stacktap: lost 5 possible hits: [^|]*32-bit[^|]*$'

traces refused 'probe syscall.getsid { println("enter ", pid) }
    probe syscall.getsid.return { println("return ", $pid, " ", retstr, " ", is_return()) }
    probe syscall_any.return { if (syscall_nr == 1000) println(name, " ", retstr) }'
is "a call that seccomp refuses only returns, and an unknown one has a number" "$out$err" \
    'enter -7|return -7 -3 (ESRCH) 1|return -8 -13 (EACCES) 1|#1000 -38 (ENOSYS)'

traces restarted 'probe syscall.read.return { if (@entry(count) == 77) println(retval) }'
is "a call that is restarted is seen twice" "$out$err" '-512|1'

traces "exec $WORK/exit_32" 'probe syscall.execve.return {
    printdln(" ", execname(), retval, @entry(tid()) == tid())
}'
is "a second thread's exec of a 32-bit program returns" "$out" 'odd_calls 0 1|exit_32 0 0'

traces "execveat $WORK/odd_calls" 'probe kprocess.exec, kprocess.exec_complete { println(name) }'
is "an execveat that succeeds returns as execve" "$out$err" 'execve|execve|execveat|execve'
done_testing

#!/bin/bash
# Each system call that asks the kernel for something is made to fail in turn. The run then gives the same answer, or
# says what went wrong. It never crashes, hangs, shows a wrong name, or leaves its command waiting.
# shellcheck source=tests/lib/soak.sh
. "$(dirname "$0")/../lib/soak.sh"
workload pressure -fno-optimize-sibling-calls
export COUNT=4 WORKERS=2

cat >all.stp <<'SCRIPT'
global stacks, last, returns
probe syscall.getsid { stacks[backtrace(), ubacktrace()] <<< 1; last[tid()] = last[tid()] + 1; println("hit") }
probe process("./pressure").function("mark").return { returns++ }
probe process("./pressure").library("libc.so.6").function("getsid") { returns++ }
probe timer.profile.freq.hz(10), timer.ms(20) { if (0 in last) println("idle") }
probe end {
    foreach ([kernel, user] in stacks) {
        println(@count(stacks[kernel, user]))
        print_stack(kernel)
        print_ustack(user)
    }
    foreach (thread in last) sum += last[thread]
    printdln(" ", sum, returns)
}
SCRIPT

# under_strace OPTIONS...: cat ends only when the command, too, has let go of the pipe.
under_strace() {
    timeout -s KILL 20 bash -o pipefail -c '"$@" | cat' - strace -f -b execve -o calls "$@" \
        "$STACKTAP" --target-only -c './pressure busy' all.stp >stdout 2>stderr
    collect
    out=$(sed 's/^ 0x[0-9a-f]* //' stdout)
}
# The frames of the probe itself stay in a stack if they cannot all be told for what they are.
named() { grep '^: ' <<<"$1" | grep -v 'bpf_\|__traceiter_'; }

under_strace
expected=$out
like 'the run works if it is left alone' "$status $err $out" $'^0  hit.*: mark\\+.*: main\\+.*\n4 8$'
cp calls every_call

# Prints what is wrong with the last run, if anything.
judge() {
    if ((status > 1)); then
        echo "status $status"
    elif [[ ($out != "$expected" || $status != 0) && ! $err ]]; then
        echo 'a different answer, without a word'
    elif named "$out" | grep -qvxFf <(named "$expected"); then
        echo 'a wrong name'
    fi
}

# strace counts each thread's calls apart. The dynamic loader's come before the first prctl.
for refusal in ${REFUSALS:-bpf:ENOMEM perf_event_open:EMFILE ioctl:ENOMEM mmap:ENOMEM openat:EMFILE openat2:EMFILE \
    read:EIO pread64:EIO sendfile:ENOSPC memfd_create:EMFILE eventfd2:EMFILE epoll_create1:EMFILE epoll_ctl:ENOMEM \
    pipe2:EMFILE pidfd_open:EMFILE clone:EAGAIN clone3:EAGAIN}; do
    call=${refusal%:*} faults='' runs=0
    read -r first last < <(awk -v call="$call(" '$2 ~ /^prlimit64/ && !began { began = 1; first = made[$1] }
        index($2, call) == 1 && ++made[$1] > most { most = made[$1] } END { print first + 1, most + 0 }' every_call)
    for ((nth = first; nth <= last; nth++, runs++)); do
        under_strace -e "trace=$call" -e "inject=$call:error=${refusal#*:}:when=$nth"
        fault=$(judge)
        [[ ! $fault ]] || faults+="call $nth: $fault: ${err:0:150}"$'\n'
    done
    ((runs)) || faults="it is never called"
    is "$call fails, at $runs places" "$faults" ''
done
done_testing

#!/bin/bash
# The unwinder on this kernel's structures, and kernel stacks against the kernel's own.
# shellcheck source=tests/lib/chains.sh
. "$(dirname "$0")/../lib/chains.sh"
cd "$WORK" || exit

workload stacks/shapes -fno-optimize-sibling-calls -o "$WORK/shapes"
workload stacks/crowds -fno-optimize-sibling-calls -o "$WORK/crowds"
workload stacks/constructor -fno-optimize-sibling-calls -shared -fPIC -o "$WORK/0.so"
cp 0.so 1.so
marks "sh -c './shapes signals coroutine; COUNT=2 ./crowds libraries'"
is 'signals, a coroutine and libraries' "$chains" '2 mark early libc libraries main
1 mark inner_handler libc outer_handler libc signals main
1 mark plain coroutine_body'
is 'two libraries at one address stay apart' "$(grep -c ' : early+.*/[01]\.so' <<<"$out")" 2

# Tracepoints are known for partial kernel stacks. Here ftrace records the same events.
ftrace=/sys/kernel/tracing/instances/stacks$$
mkdir $ftrace
echo 'stacktrace if comm == "uname"' >$ftrace/events/kmem/kmalloc/trigger
run -c uname -o stacks -e "$(counting 'kernel.trace("kmem:kmalloc")' 'execname() == "uname" ? backtrace() : ""')"
expected=$(awk '/^ => / { if ($2 !~ /^(trace_|event_trigger|stacktrace_|__traceiter)/) chain = chain " " $2; next }
    { if (chain) print chain; chain = "" } END { print chain }' $ftrace/trace | LC_ALL=C sort -u)
echo '!stacktrace' >$ftrace/events/kmem/kmalloc/trigger
rmdir $ftrace
out=$(<stacks)
read_chains
like 'ftrace sees allocations in system calls' "$expected" 'do_syscall_64 entry_SYSCALL_64'
is "kernel stacks at a tracepoint are ftrace's" "$(sed -n 's/^[0-9]* / /p' <<<"$chains" | LC_ALL=C sort -u)" "$expected"
done_testing

#!/bin/bash
# The unwinder on this kernel's structures, and kernel stacks against the kernel's own.
# shellcheck source=tests/lib/chains.sh
. "$(dirname "$0")/../lib/chains.sh"
cd "$WORK" || exit

workload stacks/shapes -fno-optimize-sibling-calls -o "$WORK/shapes"
workload stacks/crowds -fno-optimize-sibling-calls -o "$WORK/crowds"
workload stacks/constructor -fno-optimize-sibling-calls -shared -fPIC -o "$WORK/0.so"
workload stacks/probed -fno-optimize-sibling-calls -o "$WORK/probed"
workload stacks/shapes -fno-optimize-sibling-calls -static -o "$WORK/static"
cp 0.so 1.so
marks "sh -c './shapes signals coroutine; COUNT=2 ./crowds libraries'"
is 'signals, a coroutine and libraries' "$chains" '2 mark early libc libraries main
1 mark inner_handler libc outer_handler libc signals main
1 mark plain coroutine_body'
is 'two libraries at one address stay apart' "$(grep -c ' : early+.*/[01]\.so' <<<"$out")" 2

# A stack at each start and end of the kernel's work on a user probe, as a profile may take it.
probes='probe process("./probed").function("{leaf,pusher,stepped}"), process("./probed").function("relay").return
    { hits++ } global hits'
run --target-only -c './probed 1' -e "$probes $(counting 'kernel.function("uprobe_notify_resume"),
    kernel.function("uprobe_notify_resume").return, kernel.function("__x64_sys_uretprobe")?')"
read_chains
is 'at breakpoints, in copied instructions and in the return trampoline' "$(cut -d ' ' -f 2- <<<"$chains")" \
    'leaf pusher stepped main
main
pusher stepped main
relay main
stepped main'

# Only the report of its mapping, from the CPU that it starts on, leads to a program that is deleted before its hit.
mkfifo requests replies
cp shapes doomed
start --target-only -x $$ -e 'probe syscall.getsid { print_ubacktrace() print("\t1\n") }'
printed() { (($(grep -c $'^\t' "$WORK/stdout") == $1)); }
echo 0 >/sys/devices/system/cpu/cpu1/online
echo 1 >/sys/devices/system/cpu/cpu1/online
./shapes plain && await printed 1
taskset -c 1 ./doomed on_request <requests >replies &
doomed=$!
exec 8>requests
read -r <replies
./shapes coroutine && await printed 2
rm doomed
kill -STOP "$tracer"
echo >&8
exec 8>&-
wait $doomed
kill -CONT "$tracer"
await printed 3
finish INT
read_chains
like 'mappings are heard of from a CPU that has been offline' "$chains" '1 mark plain on_request main'

mkdir jail
cp static jail/inmate
start --target-only -x $$ -e "$(counting syscall.getsid)"
kill -STOP "$tracer"
chroot jail /inmate plain
kill -CONT "$tracer"
finish INT
read_chains
like 'a process that has gone from a chroot' "$chains" ' mark plain main '

run --target-only -c './shapes plain' -e "$(counting 'kernel.function("__x64_sys_getsid").return' 'backtrace()')"
read_chains
like "at fexit, a stack starts in the caller" "$chains" '^1 (x64_sys_call )?do_syscall_64 entry_SYSCALL_64[a-z_]*$'

limit=/proc/sys/kernel/perf_event_max_stack
usual=$(<$limit)
echo 2 >$limit
kernel_stacks=(--target-only -c './shapes plain' -e "$(counting 'kernel.trace("kmem:kmalloc")' 'backtrace()')")
run "${kernel_stacks[@]}"
like "a kernel stack at the kernel's limit is cut" "$out" 'truncated: as many frames as the kernel gives'
echo "$usual" >usual
mount --bind usual $limit
run "${kernel_stacks[@]}"
umount $limit
echo "$usual" >$limit
like 'and so is one that ends early for no known reason' "$out" "truncated: the kernel's unwinder stopped early"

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

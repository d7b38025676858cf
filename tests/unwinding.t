#!/bin/bash
# Stacks of every shape come out whole, or say that they are not.
# shellcheck source=tests/lib/chains.sh
. "$(dirname "$0")/lib/chains.sh"
needs_root
cd "$WORK" || exit

shapes() { workload stacks/shapes -fno-optimize-sibling-calls -Wl,-z,lazy -o "$@"; }

# Like marks, but for 32-bit programs too, where the call is number 147.
any_marks() {
    # shellcheck disable=SC2016 # a context variable
    local alias='probe mark = kernel.trace("sys_enter") { if ($id != 124 && $id != 147) next }'
    run --target-only -c "$1" -e "$alias $(counting mark)"
    read_chains
}

# A stack at each single instruction must lead back through the function that was stepped.
check_steps() {
    any_marks "./$1 steps"
    ok "$1: hundreds of instructions are stepped" test "$(grep -c $'^\t' <<<"$out")" -gt 300
    like "$1: a realigned frame is among them" "$chains" 'inner_handler libc realigned stepped steps main'
    local inner='inner_handler libc( [^ ]+@plt| \?| __x86[^ ]+)?( realigned)?( stepped)? '
    is "$1: each has its whole stack" "$(grep -vE "^[0-9]+ mark ($inner)?steps main$" <<<"$chains")" ''
}

shapes gnu
shapes narrow -m32
shapes lld -fuse-ld=lld
for program in gnu narrow lld; do
    check_steps $program
done

for program in gnu narrow; do
    any_marks "./$program signals"
    is "$program: nested signals on another stack" "$chains" '1 mark inner_handler libc outer_handler libc signals main'
done
marks './gnu coroutine'
is 'a coroutine on the heap' "$chains" '1 mark plain coroutine_body'

marks './gnu restorer huge_frame'
is 'a signal trampoline without unwind data, and a frame of 4 MB' "$chains" "1 mark huge_frame main
1 mark inner_handler bare_restorer libc restorer main"

marks './gnu deep'
is '2,000 frames' "$chains" "1 mark$(printf ' descend%.0s' {1..2000}) deep main"
marks './gnu too_deep'
is 'a deeper stack is cut, and says so' "$chains" "1 mark$(printf ' descend%.0s' {1..2046}) CUT"
like 'and so does stderr' "$err" MAXBACKTRACE
marks './gnu deep' -DMAXBACKTRACE=4
is 'MAXBACKTRACE sets the limit' "$chains" '1 mark descend descend CUT'
marks './gnu smashed'
is 'a return address into data ends the stack' "$chains" '1 mark smashed CUT'

no_eh_frame=(-fno-asynchronous-unwind-tables -fno-unwind-tables)
shapes debug_frame -g -gz "${no_eh_frame[@]}"
shapes pointers -fno-omit-frame-pointer "${no_eh_frame[@]}"
objcopy --only-keep-debug debug_frame split.debug
objcopy --strip-all --add-gnu-debuglink=split.debug debug_frame split
for program in debug_frame split pointers; do
    marks "./$program plain"
    is "no .eh_frame: $program" "$chains" '1 mark plain main'
done

cp gnu sectionless
printf '\0\0\0\0\0\0\0\0' | dd of=sectionless bs=1 seek=40 conv=notrunc status=none
printf '\0\0\0\0' | dd of=sectionless bs=1 seek=60 conv=notrunc status=none
marks './sectionless plain'
is 'no section headers' "$chains" '1 ? ? ? libc ?'

workload stacks/strange_code -fno-optimize-sibling-calls -o strange
marks './strange jit'
is "a JIT's own unwind data" "$chains" '3 mark plain jit_frameless__ jit main'

for mode in exe pie; do
    GOCACHE=$WORK/go-cache go build -buildmode=$mode -o switches "$TESTS/workloads/stacks/switches.go"
    marks ./switches
    like "Go, $mode: from C to the goroutine that called it" "$chains" \
        '1 foreign [^ ]+ runtime.asmcgocall[^ ]* runtime.cgocall [^ ]+ main.toC main.main runtime.main runtime.goexit'
    like "Go, $mode: and from the runtime's system stack" "$chains" \
        ' main.mark( runtime.systemstack[^ ]*)+ main.system main.main runtime.main runtime.goexit'
done

relayed=(--target-only -c './strange relayed'
    -e "$(counting 'syscall.getsid, process("./strange").function("relay").return')")
run --explain "${relayed[@]}"
like 'a tail call needs a return trampoline' "$out$err" uretprobe
run "${relayed[@]}"
read_chains
is "stacks under it, and in it" "$chains" $'1 mark plain relayed main\n1 relayed main'
run --target-only -c './gnu plain' -e "$(counting 'process("./gnu").function("mark").return')"
read_chains
is 'a return probe starts at the caller' "$chains" '1 plain main'
run --target-only -c './gnu plain' -e "$(counting 'process("./gnu").function("mark")')"
read_chains
is "at a function's entry" "$chains" '1 mark plain main'

run --target-only -c './gnu plain' -e 'global at probe process("./gnu").function("mark") {
    println(usymname(uaddr()), " ", usymname(ustack(1)), " ", ustack(99)); at[ustack(2)] = 1 }
    probe end { foreach (address in at) println(usymname(address)) }'
is 'single addresses, now and at the end' "$out" $'mark plain 0\nmain'

# early SCRIPT: its one hit is in a library that stacktap cannot have read, since it is stopped meanwhile.
workload stacks/constructor -fno-optimize-sibling-calls -shared -fPIC -o 0.so
workload stacks/crowds -fno-optimize-sibling-calls -o crowds
early() {
    start --target-only -x $$ -e "$1"
    kill -STOP "$tracer"
    COUNT=1 ./crowds libraries
    kill -CONT "$tracer"
    finish INT
}

early 'probe syscall.getsid { println(usymname(ustack(1)), " ", usymname(ustack(2)), " ", usymname(ustack(99))) }'
is 'a frame beyond a new file is named' "$out" 'mark early 0x0'
like 'with no hand-off' "$err" ' 0 handed off, 0 lost'
early 'global at probe syscall.getsid { at[ustack(1), ustack(2)]++ }
    probe end { foreach ([first, second] in at) println(usymname(first), " ", usymname(second)) }'
is 'and its number is right' "$out" 'mark early'
early 'global last probe syscall.getsid { if (!last) last = ustack(2) }'
like 'or, if that would take a global out of the kernel, counted as lost' "$err" 'lost 1 frames: ustack'
run --target-only -c './gnu plain' \
    -e 'probe syscall.getsid { for (i = 0; i < 9; i++) if (usymname(ustack(i)) == "main") println(i) }'
is 'ustack goes on working after a hand-off' "$out" 3

run --target-only -c './gnu plain' -e 'global none probe syscall.getsid { none[0] = 0; report(2) }
    function report(n) { if (n) report(n - 1) else foreach (i in none) print_stack(backtrace() . ubacktrace()) }'
like 'so do stacks, in a function that is not inlined' "$out" ' : entry_SYSCALL_64.* : mark\+.* : main\+'

# With only the CPU clock, other tools split call graphs at the kernel's boundary.
run --target-only -c 'dd if=/dev/urandom of=/dev/null bs=64k count=1500 status=none' -e 'global seen
    probe timer.profile { seen[backtrace(), ubacktrace()] <<< 1 }
    probe end { foreach ([kernel, user] in seen) if (isinstr(sprint_stack(kernel), " : ksys_read+"))
        println(isinstr(sprint_stack(kernel), "entry_SYSCALL_64"), sprint_stack(user) =~ "__libc_start_main|_dl_start",
                isinstr(sprint_stack(kernel . user), "truncated")) }'
is 'call graphs are not split at the kernel boundary' "$(sort -u <<<"$out")" 110
done_testing

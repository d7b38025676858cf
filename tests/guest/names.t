#!/bin/bash
# Names in the kernel, its modules and BPF programs, and none of our own frames on top.
# shellcheck source=tests/lib/tap.sh disable=SC2016
. "$(dirname "$0")/../lib/tap.sh"
hex='0x[0-9a-f]+' nl=$'\n'

# The host's files come through the 9p module.
run --target-only -c "cat '$0'" -o "$WORK/stacks" -e '
    global allocations, reads, returns
    probe kernel.trace("kmem:kmalloc"), kernel.function("filemap_read") { allocations[backtrace()] <<< 1 }
    probe kernel.function("vfs_read") { reads[backtrace(), symname(addr())] <<< 1 }
    probe kernel.function("vfs_read").return { returns[backtrace()] <<< 1 }
    probe end {
        foreach (s in allocations) printf("allocation\n%s", sprint_stack(s))
        foreach ([s, name] in reads) printf("read in %s\n%s", name, sprint_stack(s))
        foreach (s in returns) printf("return\n%s", sprint_stack(s))
    }'
out=$(<"$WORK/stacks")
is 'every frame has a name' "$status:$err" 0:
like "a module's frames have its name" "$out" " : v9fs_[a-z_]+\+$hex/$hex \[9p\]"
unlike 'our own frames are gone' "$out" 'bpf|__traceiter'
like "a probe on a function's return adds no frames below it" "$out" \
    " : (filemap_read|[a-z_]+_read_iter)\+[^$nl]*$nl $hex : vfs_read\+[^$nl]*$nl $hex : ksys_read\+"
like 'a function probe starts at its function' "$out" \
    "read in vfs_read$nl $hex : vfs_read\+[^$nl]*$nl $hex : ksys_read\+"
like 'a return probe leads to the caller' "$out" "return$nl( $hex : vfs_read\+[^$nl]*$nl)? $hex : ksys_read\+"

# The kernel frees a probe's trampoline soon after the probe has gone. Here that is before any stack is looked at.
run --target-only -c 'head -c1 /etc/passwd' -o "$WORK/stacks" -e '
    global stack
    probe kernel.function("vfs_read") { stack = backtrace() }
    probe end { start = ktime_get_ns(); while (ktime_get_ns() < start + 500000000) { } print_stack(stack) }'
like 'a stack is the same long after its probe has gone' "$(<"$WORK/stacks")$err" "^ $hex : vfs_read\+.*\]\$"

run --target-only -c 'dd if=/dev/zero of=/dev/null bs=1 status=none' -T 60 -e '
    global total
    probe syscall.read { total[execname(), fd] <<< count }
    probe timer.profile { if (modname(addr()) == "bpf") { print_backtrace() exit() } }'
like 'a sample in a BPF program keeps that frame' "$out" "^ $hex : bpf_prog_[0-9a-f]{16}[^ ]*\+$hex/$hex \[bpf\]"

workload reused_program
run --target-only -c "$WORK/reused_program" -T 60 -e '
    global first, latest, address
    probe syscall.lseek {
        if (fd != -1) next
        if (address) latest = __kernel_frame(offset) else first = __kernel_frame(offset)
        address = offset
    }
    probe timer.ms(50) { if (isinstr(sprint_stack(latest), "second")) exit() }
    probe end { print(sprint_stack(first), sprint_stack(latest), symname(address)) }'
like 'a BPF program names its own frames, and not those of one that had its place' "$out" \
    "^ $hex( : bpf_prog_[0-9a-f]{16}_first\+[^$nl]*)?$nl $hex : bpf_prog_[0-9a-f]{16}_second\+[^$nl]*$nl$hex\$"

# The two have the same code. Each shows the address of a function as the name of a new folder.
cat >"$WORK/swap" <<'SCRIPT'
show() { mkdir -p "$1" && cd "$1" && mkdir "$(grep -m1 "uni2char.*$1" /proc/kallsyms | cut -c9-16)"; }
modprobe -d "$KERNEL_ROOT" nls_cp850 && show nls_cp850
until grep -q seen "$1/stdout"; do sleep 0.1; done
rmmod nls_cp850
modprobe -d "$KERNEL_ROOT" nls_cp852 && show nls_cp852
SCRIPT
cd "$WORK" || exit
PATH=$PATH:/usr/sbin run --target-only -c "sh swap $WORK" -e '
    global frames, count, ticks
    probe syscall.mkdir {
        address = strtol(user_string($pathname), 16)
        if (address) frames[count++] = __kernel_frame(0xffffffff00000000 + address)
    }
    probe timer.ms(50) { if (count && ++ticks == 5) println("seen") }
    probe end { print(sprint_stack(frames[0]), sprint_stack(frames[1])) }'
like 'and so does a module, even after it has left' "$out" \
    "^seen$nl $hex : uni2char\+0x0/$hex \[nls_cp850\]$nl $hex : uni2char\+0x0/$hex \[nls_cp852\]\$"
done_testing

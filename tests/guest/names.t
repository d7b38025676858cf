#!/bin/bash
# Names in the kernel, its modules and BPF programs, and none of our own frames on top.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
hex='0x[0-9a-f]+' nl=$'\n'

# The host's files come through the 9p module.
run --target-only -c "cat '$0'" -o "$WORK/stacks" -e '
    global allocations, reads, returns
    probe kernel.trace("kmem:kmalloc") { allocations[backtrace()] <<< 1 }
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
like 'a function probe starts at its function' "$out" "read in vfs_read$nl $hex : vfs_read\+[^$nl]*$nl $hex : ksys_read\+"
like 'a return probe leads to the caller' "$out" "return$nl( $hex : vfs_read\+[^$nl]*$nl)? $hex : ksys_read\+"

run --target-only -c 'dd if=/dev/zero of=/dev/null bs=1 status=none' -T 60 -e '
    global total
    probe syscall.read { total[execname(), fd] <<< count }
    probe timer.profile { if (modname(addr()) == "bpf") { print_backtrace() exit() } }'
like 'a sample in a BPF program keeps that frame' "$out" "^ $hex : bpf_prog_[0-9a-f]{16}[^ ]*\+$hex/$hex \[bpf\]"
done_testing

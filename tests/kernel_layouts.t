#!/bin/bash
# A kernel whose structures are not as the unwinder expects is refused, with the reason.
# shellcheck source=tests/lib/chains.sh
. "$(dirname "$0")/lib/chains.sh"
needs_root
cd "$WORK" || exit
workload stacks/shapes -fno-optimize-sibling-calls -o shapes

cat >altered <<SCRIPT
#!/bin/sh
exec unshare --mount sh -ec 'mount --bind types /sys/kernel/btf/vmlinux; exec "\$@"' \\
    altered '$(realpath "$STACKTAP")' "\$@"
SCRIPT
chmod +x altered
STACKTAP=./altered

# swapped NAME NAME: stacktap sees the kernel's types with these two names, of one length, in each other's place.
swapped() {
    perl -0777 -pe "s/\\0$1\\0/\\0<swapped>\\0/; s/\\0$2\\0/\\0$1\\0/; s/<swapped>/$2/" /sys/kernel/btf/vmlinux >types
    marks './shapes plain'
}

swapped unused_a unused_b
is 'unaltered types' "$status $chains" '0 1 mark plain main'
swapped vm_pgoff vm_other
like 'a member is absent' "$status $out$err" '^1 .*need vm_area_struct.vm_pgoff, which this kernel does not have'
run --target-only -c './shapes plain' -e "$(counting syscall.getsid 'backtrace()')"
like 'kernel stacks do not need it' "$status $out" '^0 .* : entry_SYSCALL_64'
swapped start_code saved_auxv
like 'a member has another type' "$status $out$err" '^1 .*need mm_struct.start_code, which has another type'
swapped maple_leaf_64 maple_leaf_32
like 'the tree has other nodes' "$status $out$err" '^1 .*tree of mappings .* differs'
swapped orig_ax orig_bx
like 'the registers differ' "$status $out$err" '^1 .*pt_regs differs'
for pair in 'vm_pgoff vm_flags' 'ma_root ma_lock' 'i_ino i_uid'; do
    # shellcheck disable=SC2086 # two words
    swapped $pair
    like "members mean something else: $pair" "$status $out$err" '^1 .*keeps its mappings in an unknown way'
done
done_testing

#!/bin/bash
# A script with one begin probe prints the same when that probe is a system call that fires once.
# Arguments choose the scripts.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
needs_root

(($#)) || set -- "$TESTS"/scripts/{conformance,language}/*.stp
for script; do
    name=${script%.stp} arguments=()
    [[ $(grep -cE '^probe .*begin' "$script") == 1 ]] || continue
    [[ ! -f $name.args ]] || mapfile -t arguments <"$name.args"
    sed -E 's/^probe begin(\([^)]*\))? /probe syscall.exit_group /' "$script" >"$WORK/script.stp"
    run -v --target-only -c /bin/true "$WORK/script.stp" -- "${arguments[@]}"
    ok "${name##*/}: output" diff -au "$name.out" "$WORK/stdout"
    like "${name##*/}: one hit in the kernel" "$status $err" '^0 .*stacktap: 1 hits?, [01] handed off, 0 lost'
done
done_testing

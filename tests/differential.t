#!/bin/bash
# The interpreter and the kernel agree: on the library's recorded scripts, and on a few generated programs.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
needs_root

for script in "$TESTS"/scripts/library_*.stp; do
    run --target-only -c /bin/true -e "$(sed 's/^probe begin/probe syscall.exit_group/' "$script")"
    ok "${script##*/} in the kernel" diff -au "${script%.stp}.out" "$WORK/stdout"
done

count=${PROGRAMS:-100}
out=$("$TESTS/differential/run" --count "$count") err=$out
like "$count generated programs agree" "$out" "^$count programs agree"
wholly=${out#*, }
ok "most of them ran wholly in the kernel" test "${wholly%% *}" -ge $((count * 2 / 3))
done_testing

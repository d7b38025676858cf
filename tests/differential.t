#!/bin/bash
# The interpreter and the kernel agree: on the library's recorded scripts, and on a few generated programs.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
needs_root

for name in ${SCRIPTS:-floats numbers output printf regex text}; do
    script=$TESTS/scripts/library_$name.stp
    run --target-only -c /bin/true -e "$(sed 's/^probe begin/probe syscall.exit_group/' "$script")"
    ok "${script##*/} in the kernel" diff -au "${script%.stp}.out" "$WORK/stdout"
done

in_kernel() { run "${@:2}" --target-only -c /bin/true -e "probe syscall.exit_group { n = pid() > 0; $1 }"; }
in_kernel 'println(sprintf("%*d", 40 * n, 7), "|", sprintf("%-*s", 40 * n, "a"), "|")' -DMAXSTRINGLEN=33
is "a conversion is cut at MAXSTRINGLEN" "$out" "$(printf '%32s|%-32s|' '' a)"
like "and the cut is reported" "$err" MAXSTRINGLEN
in_kernel 'println(format_ipaddr(n - 1, 10))'
is "an IPv6 address" "$out" 0000:0000:0000:0000:0000:0000:0000:0000
run --target-only -c "test -r $WORK/absent" -e 'probe syscall.*access*.return { println(returnstr(1)) }'
like "returnstr names an error" "$out" '-2 \(ENOENT\)$'

count=${PROGRAMS:-100}
out=$("$TESTS/differential/run" --count "$count") err=$out
like "$count generated programs agree" "$out" "^$count programs agree"
wholly=${out#*, }
ok "most of them ran wholly in the kernel" test "${wholly%% *}" -ge $((count * 2 / 3))
done_testing

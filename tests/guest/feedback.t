#!/bin/bash
# Printing each write on the machine does not feed on itself, whatever carries the output.
# shellcheck source=tests/lib/tap.sh disable=SC2016
. "$(dirname "$0")/../lib/tap.sh"
cd "$WORK" || exit
export STACKTAP

# The command writes 3 times, waits until those lines have come through, and only then ends the run.
cat >writer <<'SCRIPT'
#!/bin/sh
echo >/dev/null; echo >/dev/null; echo >/dev/null
until [ "$(grep -c 'by writer' seen)" = 3 ]; do :; done
SCRIPT
cat >trace <<'SCRIPT'
#!/bin/sh
exec "$STACKTAP" -c ./writer 2>messages -e "global n probe $POINT {
    if (execname() != \"grep\") { n[execname()]++; $HAND_OFF println(\"by \", execname()) } }
    probe end { println(n[\"tee\"] > 0) }"
SCRIPT
chmod +x writer trace
# check NAME WHETHER_TEE_WROTE
check() {
    is "$POINT $1" "$(tr -d '\r' <seen | xargs)" "by writer by writer by writer $2"
    like 'and what is left out is counted' "$(<messages)" '^stacktap: left out [1-9][0-9]* prints'
    : >seen
}

: >seen
export POINT=syscall.write HAND_OFF=''
./trace | cat | tee seen >/dev/null
check 'through a pipeline, whose other effects stay' 1
script -qfc ./trace /dev/null | tee seen >/dev/null
check 'through a terminal, and on from there' 1
POINT='kernel.function("ksys_write")'
./trace >seen
check 'into a file' 0
POINT='kernel.function("vfs_write")'
./trace | tee seen >/dev/null
check 'through a pipe' 1
HAND_OFF='foreach (name in n+ limit 1)'
./trace | tee seen >/dev/null
check 'after a hand-off' 1

# Only stacktap's own write of the first line sets this off.
run -T 60 -e 'global n
    probe timer.ms(10) { if (!n["ticks"]++) println("first") }
    probe kernel.function("vfs_write") {
        if (execname() != "stacktap" || $count != 6) next
        foreach (key in n+) println(key)
        exit()
    }'
is 'a report that ends the run is printed, whoever set it off' "$out$err" $'first\nticks'
done_testing

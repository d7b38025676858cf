#!/bin/bash
# Each scripts/NAME.stp prints NAME.out. NAME.args holds its arguments, one to a line, and NAME.status a status
# other than 0.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

cd "$TESTS/scripts" || exit
shopt -s nullglob
for script in *.stp */*.stp; do
    name=${script%.stp} arguments=() expected=0
    [[ ! -f $name.args ]] || mapfile -t arguments <"$name.args"
    [[ ! -f $name.status ]] || expected=$(<"$name.status")
    run "$script" -- "${arguments[@]}"
    ok "$name: output" diff -au "$name.out" "$WORK/stdout"
    is "$name: status" "$status" "$expected"
done
done_testing

#!/bin/bash
# Files whose DWARF, symbols or USDT notes lie neither hang nor crash stacktap, and their programs are not changed.
# shellcheck disable=SC2016 # the scripts have their own $
. "$(dirname "$0")/lib/tap.sh"
needs_root

# A limit on CPU time does not depend on how busy the machine is.
is_survived() (
    ulimit -t $((${SANITIZED:-0} ? 120 : 20))
    run "$@"
    ((status <= 1)) && [[ $out$err == *victim* ]]
)
for kind in own_member own_name own_origin long_chain frame_in_pieces long_expressions many_parameters many_copies \
    deep_blocks; do
    python3 "$TESTS/lib/hostile_dwarf.py" $kind | cc -x assembler -o "$WORK/$kind" -
    point="process(\"$WORK/$kind\").function(\"victim\")"
    ok "${kind//_/ }: listing" is_survived -L "$point"
    ok "${kind//_/ }: showing" is_survived -p2 -e "probe $point { println(\$\$vars\$\$) }"
done
python3 "$TESTS/lib/hostile_dwarf.py" overlapping_symbols | cc -x assembler -o "$WORK/overlapping" -
ok 'symbols that overlap' is_survived -l "process(\"$WORK/overlapping\").function(\"victim*\").return"

workload user_liar
run -c "$WORK/user_liar" -e 'global hits probe process.mark("*") { hits .= $$name } probe end { println(hits) }'
is 'wrong notes change nothing in the program' "$out" $'90909090 100\nhonest'
is 'and each is said to be left out' "$(grep -c 'left out .* its note does not point at' <<<"$err")" 3
run -c "$WORK/user_liar" -e 'probe process.mark("data") { println(1) }'
like 'one that is named is refused' "$status $err" '^1 .*mark\("data"\): its note does not point at a semaphore'
done_testing

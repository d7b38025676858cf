#!/bin/bash
# Parameters, locals, globals and results of programs, from two compilers with and without optimisation.
# shellcheck disable=SC2016 # the scripts have their own $
. "$(dirname "$0")/lib/tap.sh"
needs_root

line_of() { grep -n "LINE: $1" "$TESTS/workloads/user_variables.c" | cut -d: -f1; }
loop=$(line_of loop) blank=$(line_of blank)

workload user_variables -g -o "$WORK/gcc-O2"
workload user_variables -g -O0 -o "$WORK/gcc-O0"
workload user_variables -gdwarf-2 -no-pie -o "$WORK/gcc-dwarf2"
workload user_variables -o "$WORK/plain"
clang -g -O2 -o "$WORK/clang-O2" "$TESTS/workloads/user_variables.c"
clang -g -O0 -o "$WORK/clang-O0" "$TESTS/workloads/user_variables.c"

script='
global doubled, values, spins
probe process.function("inspect") {
    if ($depth != 2) next
    printf("%d %d %d %d %d %d\n", $r->small, $r->half, $r->negative, $r->large, $r->flag, $r->colour)
    printf("%d %d %d %d %d\n", $r->low, $r->middle, $r->high, $r->whole, $r->right)
    printf("%s %s %d %d\n", user_string($label), user_string($r->link->name), $r->grid[1][$depth],
           &$r->inner == $r->link)
    link = $r->link
    printf("%d %d %x\n", link->x, @cast($r->opaque, "struct inner")->x, $r->ratio)
    printf("%d %d %d %d %d\n", @var("counter"), $hidden, @var("own"), @defined($r->link), @defined($r->absent))
    println($r->link$, " ", $r->text$, " ", $r->grid$$)
}
probe process.function("inspect").return { if ($depth == 1) println($return, " ", @var("counter"), " ", $$return$) }
probe process.function("many") { println($$parms$) }
probe process.function("by_value").return { println($return->first, " ", $return->second) }
probe process.statement("steps@user_variables.c:'$loop'") { doubled += $doubled }
probe process.function("twice").inline { values <<< $value }
probe process.function("spin") { spins += 10 }
probe process.function("spin").return { spins += $rounds }
probe end { println(doubled, " ", @count(values), " ", @sum(values), " ", spins) }'
expected='-9 40 return=-9
-3 65535 -7 4000000000 1 -1
-2 100 -5000000000 131073 2
label inner 6 1
11 11 3ff8000000000000
40 -9 77 1 0
{.x=11, .name=[...]} "hi\n" [[1, 2, 3], [4, 5, 6]]
a=1 b=-2 c=-3 d=4 e=5 f=6 g=-7 h=8
8 8
20 5 10 13'
for build in gcc-O2 gcc-O0 gcc-dwarf2 clang-O2 clang-O0; do
    run -c "$WORK/$build" -e "$script"
    is "values are right from $build" "$out$err" "$expected"
done

run -c "$WORK/gcc-O0" -e '
probe process.function("by_value") { printf("%s %x %d\n", $pair$, $scale, $extra) }
probe process.function("steps").label("done") { println($$name, " ", $total) }
probe process.statement("*@user_variables.c:'"$blank"'").nearest { if ($i == 4) println(pp()) }
probe process.statement("spin@*+1-9") { lines++ }
global lines
probe end { println(lines) }'
like "by-value parameters, labels, the nearest line and relative lines" "$out" \
    "^\{.first=3, .second=4\} 4000000000000000 5"$'\n'".*user_variables.c:$((blank + 1))\"\)"$'\n'"done 20"$'\n9$'

run -c "$WORK/plain" -e '
probe process.function("many").return { println(@entry(int_arg(2)), " ", $return, " ", @var("counter")) }
probe syscall.exit_group { if (pid() == target()) println(@var("counter", "'"$WORK/plain"'")) }'
is "symbols are enough for functions and globals, from any probe" "$out" $'-2 12 40\n45'

run -c "$WORK/gcc-O2" -e '
probe process.function("many") { try { println(@cast($a, "inner")->x) } catch (e) { println(e) } }'
like "a failed read can be caught" "$out" 'read fault'

run -L "process(\"$WORK/gcc-O2\").function(\"inspect\")"
like "-L shows the place and the types" "$out" \
    'inspect@/.*user_variables.c:[0-9]+"\) \$r:struct record\* \$depth:int \$label:char const\*$'

# refused NAME BUILD POINT BODY PATTERN
refused() {
    run -p2 -e "probe process(\"$WORK/$2\").$3 { $4 }"
    like "$1" "$status $err" "^1 .*$5"
}
refused "a variable that is gone" gcc-O2 'function("wasteful")' 'println($never)' 'optimised out'
refused "a floating-point register" gcc-O2 'function("by_value")' 'println($scale)' 'floating-point register'
refused "a misspelt member" gcc-O2 'function("inspect")' 'println($r->link->y)' "no member 'y'; it has x, name"
refused "one among many" gcc-O2 'function("inspect")' 'println($r->color)' "did you mean 'colour'"
refused "a whole structure" gcc-O2 'function("inspect")' 'println($r->inner)' 'is a whole struct inner'
refused "a misspelt function" gcc-O2 'function("stpes")' '' 'did you mean.*"steps"'
refused "a line without code" gcc-O0 "statement(\"*@user_variables.c:$blank\")" '' \
    "try line $((blank - 1)) or $((blank + 1))"
refused "a parameter without debuginfo" plain 'function("many")' 'println($a)' 'no debuginfo'
refused "a statement without debuginfo" plain 'statement("*@*:*")' '' 'no debuginfo'
many=$(nm "$WORK/gcc-O0" | awk '$3 == "many" { print $1 }')
refused "the middle of an instruction" gcc-O0 "statement(0x$(printf %x $((0x$many + 2))))" '' \
    'not the start of an instruction'
done_testing

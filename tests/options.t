#!/bin/bash
# The command line: where scripts come from, options in any order, refusals, and finding things out.
# shellcheck source=tests/lib/tap.sh disable=SC2016
. "$(dirname "$0")/lib/tap.sh"
cd "$WORK" || exit

# refuses PATTERN ARGUMENTS...
refuses() {
    local pattern=$1
    shift
    run "$@"
    like "refuses $*" "$status $out$err" "^1 stacktap: .*$pattern"
}

hello='probe oneshot { println("hello") }'
echo 'global g = 1 probe oneshot { printdln("|", $1, @2, $#, g) }' >'é b.stp'
run 'é b.stp' 7 -G g=5 two -w
is 'options and arguments come in any order' "$out" '7|two|2|5'
run 'é b.stp' -- -7 -v
is '-- ends the options' "$out$err" '-7|-v|2|1'
run - 1 b <'é b.stp'
is '- reads standard input' "$out" '1|b|2|1'
run -e 'probe oneshot { println($1) }' 4 -E 'probe end { println("extra") } # comment'
is '-e takes arguments, and -E adds to it' "$out" $'4\nextra'
run 'é b.stp' 1 2 -E 'probe end { nonsense() }'
like 'a mistake in -E is placed there' "$err" '^<-E>:1:13: error'
printf '#!%s -w\nprobe oneshot { println(@1) }\n' "$STACKTAP" >executable
chmod +x executable
is 'a #! script runs' "$(./executable word)" word
mkdir library
echo 'function twice(n) { return 2 * n }' >library/twice.stp
run -I library -e 'probe oneshot { println(twice(21)) }'
is '-I adds a library' "$out" 42

run -o 'out-%Y' -e "$hello"
is '-o takes the output, and expands the time' "$out|$(cat out-2[0-9][0-9][0-9])" '|hello'
echo kept >kept
run -o kept -e 'probe begin { nonsense('
is 'a script that does not compile leaves the file of -o alone' "$status $(<kept)" '1 kept'

loop='probe oneshot { for (i = 0; i < $1; i++) n++; println(n) }'
run -DMAXACTION=100 -e "$loop" 900
is 'user space has ten times MAXACTION' "$out" 900
run -D MAXACTION=100 -e "$loop" 1100
like 'and no more' "$status $err" '^1 .*MAXACTION'
run -DMAXACTION=100 --suppress-time-limits -e "$loop" 1100
is '--suppress-time-limits lifts it' "$out" 1100

ln -s "$STACKTAP" stap
like 'wrappers find the version of the language' "$(./stap -V | grep -oE 'version [0-9]+\.[0-9]+')" '^version 4\.8$'
is 'and their options are accepted' "$(./stap --skip-badvars --all-modules --ldd -d /bin/sh -k -u -m name \
    -DMAXSKIPPED=10 -D STP_NO_OVERLOAD -DMAXSTRINGLEN=4096 -DMAXBACKTRACE=200 -DMAXMAPENTRIES=5000 - <<<"$hello" \
    2>&1)" hello

run -p1 -e 'probe no.such.point { unknown() }'
is '-p1 only parses' "$status$err" 0
run -p2 -e 'probe begin { unknown() }'
is '-p2 checks' "$status" 1
run -p2 -e "$hello"
like 'and prints the IR' "$status $out" '^0 .*"hello'
run -p4 -e "$hello" -c 'touch ran'
is '-p4 runs nothing' "$status$out$(ls ran 2>/dev/null)" 0
run -W -e 'probe oneshot { println(never_set + 1) }'
is '-W makes a warning fatal' "$status$out" 1
run -t -e 'probe begin(1), begin(2) { print("") } probe timer.ms(1) { if (++n == 3) exit() } global n'
like '-t counts the hits of each probe' "$err" $'\n +3 +[0-9.]+ +[0-9]+  timer.ms\\(1\\) \\(<input>:1\\)'

refuses 'give a script'
refuses "unknown option '-Z'" -Z
refuses "option '--nonsense'" --nonsense
refuses 'needs its argument' -e
refuses 'put -- before' 'é b.stp' -7
refuses 'no guru mode' -g -e "$hello"
refuses "'soon' is not" -T soon -e "$hello"
refuses "'0' is not" -T 0 -e "$hello"
refuses "'9' is not a number from 1 to 5" -p9 -e "$hello"
refuses "'many' is not" -DMAXACTION=many -e "$hello"
refuses 'only once' -e "$hello" -e "$hello"
refuses 'one target' -c true -x 1 -e "$hello"
refuses 'needs a target' --target-only -e "$hello"
refuses 'no file or recipe' nonsense
refuses 'cannot open missing.stp: No such file' missing.stp
refuses 'Is a directory' ./library
run /dev/zero
like 'an endless script is refused' "$status $err" '^1 /dev/zero:1:1: error: .*larger than the limit'
refuses 'cannot write to no/out' -o no/out -e "$hello"
refuses 'two recordings' --diff one
refuses 'takes no -e' --diff one two --record three
refuses 'no recipe' --show nonsense
refuses "no user 'no one'" --user 'no one' -c true -e "$hello"

run --help
like '--help lists the options' "$status $out" '^0 Usage.*--target-only +see only'
run --recipes
like '--recipes gives each purpose' "$out" $'(^|\n)cpu +[A-Z]'
run --show cpu
ok '--show prints the recipe' cmp stdout "$TESTS/../examples/cpu.stp"
run --doc substr
like '--doc describes a function' "$out" $'^substr:string ?\\(.*\n    [A-Z]'
run --doc 'sprint*'
like 'takes wildcards, and knows the built-ins' "$out" 'sprintf.*sprint_ubacktrace'
refuses 'these contain it: .*ubacktrace' --doc ubackt
run --explain -e 'global n probe syscall.read { n[execname()] <<< count } probe timer.profile { system("true") }'
like '--explain names mechanisms, types, maps and hand-offs' "$out" \
    'syscall.read, by .*tracepoint.*n\[string\]: aggregate.*Maps.* ring +[1-9].*hands off'
run --explain -e $'global n\nprobe syscall.read {\n    n = n * 7 + 1234\n}'
like 'and puts instructions under their lines' "$out" $'<input>:3: n = n \\* 7 \\+ 1234\n[^<]* r[0-9] \\+= 1234\n'
run -l 'syscall.opena*'
is '-l lists points' "$out" $'syscall.openat\nsyscall.openat2'
run -L syscall.openat
like '-L adds their variables' "$out" '^syscall.openat .*filename:string'
run -l 'syscall.nonsense*'
is '-l fails when nothing matches' "$status$out" 1
done_testing

#!/bin/bash
# --record, --replay and --diff.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
cd "$WORK" || exit
fixture=$TESTS/export/version-1.db

run --replay "$fixture" --export old.folded
is 'a version 1 recording replays' "$status $out" "0 $(<"$TESTS/export/version-1.out")"
like 'and exports' "$(<old.folded)" 'main;often;ask 90'
# That release made the recording and both outputs, from a script with every kind of global.
run --replay "$TESTS/export/release-0.1.0.db" --export-array stacks --export released.folded
ok 'a recording of 0.1.0 prints what that printed' diff stdout "$TESTS/export/release-0.1.0.out"
ok 'and exports what that exported' diff released.folded "$TESTS/export/release-0.1.0.folded"

# edited SQL: makes bad.db from the fixture.
edited() { cp "$fixture" bad.db && chmod u+w bad.db && sqlite3 bad.db "$1"; }
unchecked() { edited "UPDATE checksum SET value = NULL; $1"; }
# refused NAME MESSAGE
refused() {
    run --replay bad.db
    like "$1" "$status:$out:$err" "^1::.*bad.db.*$2"
}
edited 'PRAGMA user_version = 2'; refused 'a newer file' 'version 2 .* newer stacktap'
edited 'UPDATE elements SET value = value + 1'; refused 'a changed number' 'checksum'
edited 'DELETE FROM stacks'; refused 'missing rows' 'checksum'
head -c 20000 "$fixture" >bad.db; refused 'a file cut short' damaged
: >bad.db; refused 'an empty file' 'not a stacktap recording'
sqlite3 bad.db 'CREATE TABLE other (a)'; refused 'another database' 'not a stacktap recording'
unchecked 'DROP TABLE answers; CREATE VIEW answers AS
    WITH RECURSIVE r(a, b) AS (VALUES (1, 1) UNION ALL SELECT * FROM r)
    SELECT * FROM r'; refused 'an endless view' "table 'answers'"
unchecked "UPDATE stacks SET frames = '[99999]'"; refused 'a frame that is not there' "row 1 of its table 'stacks'"
unchecked "UPDATE elements SET key1 = x'0001'"; refused 'a forged token' "table 'elements'"
unchecked "UPDATE elements SET moments = x'00'"; refused 'a short histogram' "table 'elements'"
unchecked "UPDATE run SET script = 'function f(n) { if (n) f(n - 1) else system(\"touch owned\") } probe end { f(1) }'"
refused 'a recorded script that runs a command' 'calls system'
ok 'does not run it' test ! -e owned
unchecked "UPDATE run SET script = 'probe end { println(kernel_long(-4096)) }'"
refused 'or that reads the kernel' 'calls read_kernel'
run --replay bad.db -e 'probe end { system("touch asked") }'
ok 'a script that the user gives may' await test -e asked
unchecked "UPDATE names SET function = char(27) || '[2J'; UPDATE run SET losses = char(27) || 'c 5 lost'"
run --replay bad.db --export bad.svg
unlike 'recorded text does not drive the terminal' "$out$err" $'\e'
like 'losses are replayed' "$err" '5 lost'
like 'and exported' "$(<bad.svg)" '5 lost'
edited 'CREATE TABLE notes (text); CREATE INDEX quick ON names (function); VACUUM'
run --replay bad.db
is 'tables and indexes can be added' "$status" 0
rm bad.db && mkfifo bad.db; refused 'a FIFO' 'not a regular file'
rm bad.db

run --replay "$fixture" -e 'global sizes, names probe end { println(@max(sizes), " ", names["known_calls"]) }'
is 'an edited script sees the globals, and moments that the first never read' "$out" '37 37'
run --replay "$fixture" -e 'global sizes probe end { print(@hist_linear(sizes, 0, 9, 1)) }'
like 'but not another histogram' "$status $err" '^1 .*histogram'
run --replay "$fixture" -e 'global names probe end { println(names[1]) }'
like 'nor other types' "$status $err" '^1 .*error'
query=$(sed -n '/^ *WITH hot/,/;/p' "$TESTS/../docs/recordings.md")
like 'the query in the manual works' "$(sqlite3 -readonly "$fixture" "$query")" $'\noften\\|90\n'

cat >values.stp <<'SCRIPT'
global a, text = "initial", unread, n = 5, line
probe begin { a[-1, "é\n"] = "x"; a[0, ""] = ""; text = ""; unread[2] <<< 4; line <<< 15; exit() }
probe end {
    foreach ([i, s] in a) printf("%d %s %s\n", i, s, a[i, s])
    println(text, n, randint(1000000))
    print(@hist_linear(line, 0, 30, 10))
}
SCRIPT
run --record values.db -G n=6 values.stp
live=$out
run --replay values.db
is 'every kind of global comes back' "$status $out" "0 $live"

# replays NAME OUTPUT SCRIPT [OPTION...]
replays() {
    run -I library --record same.db -e "$3" "${@:4}"
    live=$out
    run -I library --replay same.db
    is "$1" "$status $live $out" "0 $2 $2"
}
mkdir library
echo 'private x = "a" function text() { return x .= "1" }' >library/a.stp
echo 'private x function number() { return ++x }' >library/b.stp
replays "a library's global has the type that only other probes give it" held \
    'probe oneshot { speculate(1, "held") } probe end { commit(1) }'
replays 'also as an aggregate' 1 'probe oneshot { @this1 <<< 3 } probe end { foreach (k in __this1) print(1) }'
replays 'private globals of one name stay apart' a112 \
    'probe oneshot { text(); number() } probe end { print(text(), number()) }'
replays 'though end uses only one of them' 2 'probe oneshot { text(); number() } probe end { print(number()) }'
replays "and the script's from the library's" a1 'global __speculations
    probe oneshot { __speculations = "a"; speculation() } probe end { print(__speculations, speculation() - 1) }'
unchecked "INSERT INTO globals
    SELECT 100 + id, '@entry', 'long', 'll', 'none', 0, 0, 0, 0, 0, 0, '[0,0,0]' FROM globals"
run --replay bad.db
is "the first release recorded @entry's arrays" "$status $out" "0 $(<"$TESTS/export/version-1.out")"

hostile="'); DROP TABLE run; --"
run --record quoted.db --label "note=$hostile" -e 'global a probe oneshot { a[@1] = @1 }' -- "$hostile"
is 'text is never taken for SQL' "$(sqlite3 quoted.db 'SELECT key1, value FROM elements, run')" "$hostile|$hostile"

((EUID == 0)) || done_testing
workload known_calls -g
replays 'a script that uses @entry twice' 40 'global n probe end { print(n) }
    probe syscall.getppid.return { n += @entry(pid()) == pid() && @entry(execname()) != "" }' \
    --target-only -c ./known_calls
formats=(folded pb.gz json svg html)
run --target-only -c ./known_calls --record before.db --label team=blue "${formats[@]/#/--export=live.}" \
    "$TESTS/export/calls.stp" word
like 'a live run' "$status $out" '^0 .*often.*word: pid [1-9]'
cp stdout live.out
run --target-only -c ./known_calls --record other.db -e 'global hits, a probe timer.ms(1) { delete a }
    probe syscall.getppid { hits[uaddr()]++; a[backtrace(), ubacktrace()]++ }
    probe end { foreach (address in hits) println(usymdata(address)) }'
other=$out
cp known_calls rebuilt
run --target-only -c './rebuilt 50' --record after.db "$TESTS/export/calls.stp" word
rm known_calls rebuilt

mkdir -m 777 public
chmod 755 .
cp "$STACKTAP" stacktap
setpriv --reuid=65534 --regid=65534 --clear-groups ./stacktap --replay before.db \
    "${formats[@]/#/--export=public/again.}" >again.out
ok 'a replay without root or the program prints the same bytes' cmp live.out again.out
for format in "${formats[@]}"; do
    ok "and exports the same $format" cmp "live.$format" "public/again.$format"
done
run --replay before.db \
    -e 'global calls probe end { foreach (s in calls- limit 1) println(@variance(calls[s]), @max(calls[s])) }'
is 'moments that the script never read are recorded' "$out" 03
run --replay other.db --export other.folded
like 'bare addresses are named' "$other" '^ask\+0x'
is 'in a replay too' "$out" "$other"
is 'what a timer deleted is kept' "$(awk '{ sum += $NF } END { print sum }' other.folded)" 40

run --diff before.db after.db --export diff.folded --export diff.svg
like '--diff gives the totals' "$out" '120 units before, 180 after \(\+60, \+50.0%\)'
like 'the largest change first' "$out" $'function\n +120 +180 \+? *\+60 +120 +180 +\+60  ask\n'
like 'and callers' "$out" ' 0 +0 +\+0 +90 +150 +\+60  often'
unlike 'but not what stayed the same' "$out" seldom
like 'folded has both weights' "$(<diff.folded)" $'often;ask 90 150\n'
like 'the picture has both' "$(<diff.svg)" '<title>often \(150 units, 83.33%; was 90\)'
run --diff before.db other.db
like 'different units are refused' "$status $err" '^1 .*cannot compare'

done_testing

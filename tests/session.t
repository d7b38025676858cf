#!/bin/bash
# A run from beginning to end, with no kernel probe: targets, timers, errors, signals, and output that fails.
# shellcheck source=tests/lib/tap.sh disable=SC2016
. "$(dirname "$0")/lib/tap.sh"
cd "$WORK" || exit
workload inherited

is_gone() { [[ ! -e /proc/$1 || $(<"/proc/$1/stat") == *') Z '* ]] 2>/dev/null; }
ends='probe end { println("end") }'
tells='probe begin { println("pid ", target()) }'

run -e "$tells" -c ./inherited
ok 'target() is the command itself' matches "$(head -n 2 stdout | uniq -d)" '^pid [1-9]'
run -e "$ends" -c 'printf "<%s>" "a b" c\ d '\''$e;'\'
is 'a command is split as the shell would' "$out" '<a b><c d><$e;>end'
run -e "$ends" -c 'A=1; echo $A | tr 1 2'
is 'shell syntax gets a shell' "$out" $'2\nend'
echo 'echo plain' >plain
chmod +x plain
run -e "$ends" -c ./plain
is 'a script with no #! line runs' "$out" $'plain\nend'
for case in 'no-such-command:not found' 'plain:write ./plain' './missing:No such file' './stdout:not an executable' \
    ':empty' 'echo "a:not closed'; do
    run -e "$tells" -c "${case%:*}"
    like "-c '${case%:*}' fails before tracing" "$status $out$err" "^1 stacktap: -c: .*${case#*:}"
done
run -e "$ends" -c 'exit 3'
like 'a command that fails makes the run fail, after end' "$status $out $err" '^1 end .*status 3$'
run -e "$ends" -c 'kill -USR1 $$'
like 'so does one that is killed' "$status $out $err" '^1 end .*signal 10'
run -e 'probe begin { exit() }' -c 'touch ran'
is 'exit() in begin never starts the command' "$status$(ls ran 2>/dev/null)" 0
run -T 0.05 -e "$tells" -c 'sleep 600'
is '-T ends a run' "$status$err" 0
ok 'and its command' is_gone "${out#pid }"

start -e "$ends" -c 'sh -c "echo \$\$ >inner; kill -STOP \$\$" | cat'
await test -s inner
await grep -qs '^State:.*stopped' "/proc/$(<inner)/status"
finish TERM
ok 'so does a signal, with each program of a shell line, even a stopped one' await is_gone "$(<inner)"

sleep 600 &
sleeper=$!
run -x $sleeper -T 0.01 -e "$tells"
is '-x sets target()' "$out" "pid $sleeper"
start -x $sleeper -e "$ends"
ok 'the process outlives a run' kill $sleeper
finish
is 'a run ends with the process' "$status $out" '0 end'
wait $sleeper
run -x $sleeper -e "$ends"
like '-x needs a process' "$status $err" '^1 .*no process'

run -T 0.1 -e 'global a, b probe timer.ms(10) { a++ } probe timer.ms(25) { b++ } probe end { println(a, " ", b) }'
is 'each tick before the end happens' "$out" '10 4'
failing='probe timer.ms(1) { if (++n == 3) exit(); error("oops") } global n probe error { println("error") }'
run -e "$failing $ends"
like 'an error runs the error probes in place of the end probes' "$status $out $err" '^1 error .*oops'
run --suppress-handler-errors -e "$failing $ends"
is 'unless it is suppressed' "$status $out $err" '0 end stacktap: 3 run-time errors were suppressed'
run -e 'probe begin { exit() } probe end { error("oops") } probe end(1) { println("late") }
    probe error { println("error") }'
is 'an error in end skips the other end probes' "$status $out" '1 error'

for signal in INT TERM HUP; do
    start -e "$ends"
    finish $signal
    is "SIG$signal runs end once" "$status $out" '0 end'
done
timeout -s TERM 600 "$STACKTAP" -v -e 'probe end { for (i = 0; i < 3000000; i++) n += i; println("end") }' \
    >stdout 2>timed &
tracer=$!
await grep -qs live timed
finish TERM
is 'the two signals that timeout(1) sends count as one' "$status $out" '0 end'

presses_until_gone() { is_gone "$tracer" || ! kill -INT "$tracer"; }
start --suppress-time-limits -e 'probe end { println("stuck"); while (1) try { n++ } catch { } }'
await presses_until_gone
finish
is 'a second Ctrl-C stops a stuck end' "$status $out" '1 stuck'

chatter='probe timer.ms(1) { for (i = 0; i < 1000; i++) println("a line of output") }'
mkfifo stalled
exec 3<>stalled
"$STACKTAP" -v -e "$chatter" -E 'global n = 7 probe end { println(n) }' --record stalled.db >stalled 2>stalled.err &
tracer=$!
is_full() { ! dd if=/dev/zero of=stalled bs=1 count=1 oflag=nonblock 2>/dev/null; }
await grep -qs live stalled.err
await is_full
await presses_until_gone
finish
exec 3>&-
like 'and a run whose reader has stalled' "$status $(<stalled.err)" '^1 .*before the output is complete'
is 'which still leaves its recording' "$("$STACKTAP" --replay stalled.db)" 7

exec 3<>stalled
late='probe end { for (i = 1; i < 9; i++) a[1] += i; print(1) } global a'
"$STACKTAP" -v -e "$chatter $late" --export-array a --export late.folded >stalled 2>stalled.err &
tracer=$!
await grep -qs live stalled.err
await is_full
kill -TERM $tracer
await is_gone $tracer || kill -KILL $tracer
finish
exec 3>&-
like 'one SIGTERM is enough, and end still runs' "$status $(cat late.folded stalled.err)" '^1 1 36.*reader has stalled'
run -o /dev/full -e "$chatter $late" --export-array a --export full.folded
is 'as it does on a full disk' "$status $(<full.folded)" '1 1 36'

mkfifo slow
"$STACKTAP" -e "$ends" -E 'probe begin(1) { println(1) }' \
    -E 'probe begin { for (i = 0; i < 999; i++) printf("%999s\n", "") }' >slow &
tracer=$!
{ read -rn 1 && kill -INT $tracer && tail -n 2 >stdout; } <slow
finish
is 'a signal in begin skips neither the other begin probes nor end' "$status $out" $'0 1\nend'

# Node does this to a pipe that it shares with us.
unblock='python3 -c "import os; os.set_blocking(1, False)"'
"$STACKTAP" -c "$unblock" -e 'probe end { printf("%1000d", 0); for (i = 1; i < 999; i++) printf("%1000d", i) }' |
    dd bs=100 status=none | wc -c >length
is 'a pipe that the command made non-blocking gets all of the output' "${PIPESTATUS[0]} $(<length)" '0 999000'

"$STACKTAP" -e "$ends" --record closed.db -c true <&- >&- 2>stderr
like 'a closed stdout is an error' "$? $(<stderr)" '^1 .*standard output: Bad file descriptor'
is 'and is not taken for another file' "$("$STACKTAP" --replay closed.db)" end
is 'a closed stdin or stderr is none' "$("$STACKTAP" -v -e "$ends" -c cat <&- 2>&-; echo $?)" $'end\n0'

# It waits for a reader of the pipe before any probe runs. Being in the background, it starts with SIGINT ignored.
mkfifo unread
"$STACKTAP" -o unread -e "$ends" -c 'touch ran' &
tracer=$!
await grep -qs wait_for_partner "/proc/$tracer/wchan"
finish INT
is 'a signal before the run ends it at once, and the command never starts' "$status$(ls ran 2>/dev/null)" 130

for script in "$chatter" 'probe begin { println("only line") }'; do
    timeout 60 "$STACKTAP" -e "$script" 2>stderr | head -n 1 >/dev/null
    like 'a closed pipe ends the run, with or without more to print' "${PIPESTATUS[0]} $(<stderr)" \
        '^1 stacktap: cannot write to standard output: Broken pipe$'
done
for script in "$chatter" 'probe oneshot { println(1) }'; do
    run -o /dev/full -e "$script"
    like 'so does a full disk' "$status $err" '^1 stacktap: cannot write to /dev/full: No space left on device$'
done
(ulimit -f 1 && run -o big -e "$chatter" && echo "$status $err") >limited
like 'and a limit on the size of files' "$(<limited)" '^1 .*File too large'
"$STACKTAP" --help >/dev/full 2>stderr
is '--help notices a full disk too' $? 1

run -o /dev/full -e "$chatter" -c 'sleep 600'
command=${err##* }
like 'a run that fails says that its command goes on' "$err" 'still running, as process [0-9]+$'
ok 'which it does' kill "$command"

"$STACKTAP" --suppress-time-limits -e 'probe begin { warn(sprint(target())); while (1) n++ }' -c 'touch ran' 2>held &
tracer=$!
await test -s held
finish KILL
ok 'after SIGKILL a command that was held back is gone' await is_gone "$(grep -oE '[0-9]+$' held)"
ok 'without having run' test ! -e ran
done_testing

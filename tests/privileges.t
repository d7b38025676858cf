#!/bin/bash
# What needs root to test: the command under kernel probes, -t, and running as someone else.
# shellcheck source=tests/lib/tap.sh disable=SC2016
. "$(dirname "$0")/lib/tap.sh"
needs_root
cd "$WORK" || exit
workload inherited
workload spin_in_call
chmod 777 .

counts='global n probe syscall.* { n[name]++ } probe end { foreach (call in n) println(call, " ", n[call]) }'
run --target-only -o calls -e "$counts" -c ./inherited
is 'the command inherits nothing of ours' "$(tail -n 2 stdout)" "$(timeout 60 ./inherited | tail -n 2)"
is 'the probes see it from its execve on' "$(grep -E '^(execve|poll|write|exit_group) ' calls | sort | xargs)" \
    'execve 1 exit_group 1 write 1'
tell='echo $(ulimit -Sn) $(nice)'
modestly() { (ulimit -Sn 500 && nice -n 7 "$STACKTAP" "$@"); }
expected="500 $(nice -n 7 nice)"
is 'system() gets the limit and the nice value that we started with' \
    "$(modestly --target-only -c ./inherited -e "probe syscall.write { system(\"$tell\") }" |
        grep '^[0-9]')" "$expected"
is 'and so does each command at the prompt' \
    "$(modestly -i <<<"probe syscall.chroot { print(1) }"$'\n'"run $tell"$'\n'"run $tell" | uniq)" "$expected"
run -v -t --target-only -e 'global n probe syscall.fcntl { n++ }' -c ./inherited
like '-t counts kernel hits' "$err" $'\n +1024 +[0-9.]+ +[1-9][0-9]*  syscall.fcntl'
like 'and so does -v' "$err" 'stacktap: 1024 hits, 0 handed off, 0 lost$'

run --target-only --user nobody -o mine --export mine.folded --record mine.db cpu -c './spin_in_call 30'
is '--user owns the files' "$status $(stat -c %U mine mine.folded mine.db | xargs)" '0 nobody nobody nobody'
run --user nobody -e 'probe end { }' -c ./inherited
like 'and runs the command' "$out" "user $(id -u nobody)"
echo secret >private
chmod 600 private
ln -s private link
run --user nobody -o link -e 'probe oneshot { println(1) }'
is 'but cannot write through a link to a file that the user could not' "$status $(<private)" '1 secret'

cp "$STACKTAP" copy
printf '#!/bin/sh\nexec setpriv --reuid nobody --regid nogroup --clear-groups $CAPABILITIES ./copy "$@"\n' >as-nobody
chmod +x as-nobody
run --check-system
like '--check-system tries the probes' "$status $out" '^0 .*yes +system calls.*yes +sampling.*yes +user functions'
STACKTAP=./as-nobody
run -e 'probe timer.ms(1) { println("tick"); exit() }'
is 'timers need no privilege' "$status $out" '0 tick'
run cpu -c 'touch ran'
like 'kernel probes say what they need' "$status $err$(ls ran 2>/dev/null)" $'^1 stacktap: [^\n]*(root|sudo)[^\n]*$'
run --check-system
like 'and so does --check-system' "$status $out" '^1 .*no +system calls.*CAP_BPF'
export CAPABILITIES='--inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon'
run cpu -c './spin_in_call 100'
like 'CAP_BPF and CAP_PERFMON are enough for a profile' "$status $out" '^0 .*spin.*call_spin.*main'
like 'which says what it leaves out' "$err" 'without root .*kernel frames'
run -e 'probe end { }' -c 'grep CapEff /proc/self/status'
like 'the command does not get them' "$out" $'^CapEff:\t0+$'
done_testing

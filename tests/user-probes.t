#!/bin/bash
# Which processes and files user probes see, and what they leave behind.
# shellcheck disable=SC2016 # the scripts have their own $
. "$(dirname "$0")/lib/tap.sh"
. "$TESTS/lib/user_probes.sh"
needs_root

workload user_library -g -shared -fPIC -o "$WORK/libtotal.so"
workload user_tree -g -pthread -L"$WORK" -ltotal -Wl,-rpath,'$ORIGIN'
workload user_marks
check_process_tree
check_inheritance
is "and none is said to be late" "$err" ""
check_markers

run -l "process(\"$WORK/user_tree\").function(\"{main,_sta*,absent}\")"
is 'braces in a name list alternatives' "$(grep -oE 'function\("[a-z_]+' <<<"$out" | xargs -d '\n')" 'function("_start function("main'

# serve NAME PROGRAM: starts it as $server. `ask NAME LINE` sends it a line, and sets $answer.
declare -A inputs outputs
serve() {
    mkfifo "$WORK/$1.in" "$WORK/$1.out"
    "$2" serve <"$WORK/$1.in" >"$WORK/$1.out" &
    server=$!
    exec {input}>"$WORK/$1.in" {output}<"$WORK/$1.out"
    inputs[$1]=$input outputs[$1]=$output
    ask "$1" ready
}
ask() {
    echo "$2" >&"${inputs[$1]}"
    read -r -u "${outputs[$1]}" answer
}

# The first byte of a function in a running process, in hex.
first_byte() {
    local base offset
    base=$(awk -v file="$2" '$6 == file { sub(/-.*/, ""); print; exit }' "/proc/$1/maps")
    offset=$(nm "$2" | awk -v name="$3" '$3 == name { print $1 }')
    dd if="/proc/$1/mem" bs=1 count=1 skip=$((0x$base + 0x$offset)) status=none | od -An -tx1 | xargs
}
has_breakpoint() { [[ $(first_byte "$1" "$WORK/libtotal.so" library_add) == cc ]]; }
has_no_breakpoint() { ! has_breakpoint "$1"; }

serve ours "$WORK/user_tree"
ours=$server
serve other "$WORK/user_tree"
other=$server
count='{ calls[pid()]++ } global calls probe end { foreach (id+ in calls) printf("%d:%d ", id, calls[id]) }'

start -e "probe process($ours).function(\"work\") $count"
ask ours one && ask other one && ask ours two
finish INT
is "process(PID) sees that process alone" "$out" "$ours:2 "

start -x "$ours" -e "probe process.library(\"libtotal*\").function(\"library_add\") $count"
ok "the target has the breakpoint" has_breakpoint "$ours"
ok "another user of the library has none" has_no_breakpoint "$other"
ask ours one && ask other one
finish INT
is "a target's probes see it alone" "$out" "$ours:1 "

start -x "$ours" -e "probe process.library(\"libtotal*\").function(\"library_add\") $count"
ask ours fork
child=$answer
finish INT
is "a running target's new child is seen from its first call" "$out$(grep moment <<<"$err")" "$child:1 "
ok "no breakpoint stays in the child" has_no_breakpoint "$child"

definitions() { unshare -m sh -c 'mount -t tracefs none /tmp && cut -d" " -f1 /tmp/uprobe_events' | sort -u; }
has_gone() { ! definitions | grep -qFx "$1"; }
earlier=$(definitions)
start -x "$child" -e "probe process.library(\"libtotal*\").function(\"library_add\") $count"
defined=$(comm -13 <(echo "$earlier") <(definitions) | head -n 1)
like "the probes are defined in tracefs" "$defined" '^p:stacktap/'
finish KILL
ok "and removed from there after SIGKILL" await has_gone "$defined"
ok "as is the breakpoint" await has_no_breakpoint "$child"

run -c "$WORK/user_tree once" -e 'global n
    probe process.library("libc.so*").function("[_a-r]*").call { n[ppfunc()]++ }
    probe end { println(n["exit"], n["_exit"], n["__libc_start_main_impl"] + n["__libc_start_main"], n["abort"]) }'
is "more inherited sites than one handler has keys for" "$out" 1110

cp "$WORK/user_tree" "$WORK/another"
start -e "global n probe process(\"$WORK/another\").library(\"libtotal.so\").function(\"library_add\") { n[\"add\"]++ }
    probe process(\"$WORK/another\").begin, process(\"$WORK/another\").end { n[\"event\"]++ }"
ask other one && "$WORK/another" once && "$WORK/user_tree" once
finish INT
is "a named program's probes ignore other programs" "$(sort <<<"$out" | xargs)" 'n[add]=1 n[event]=2'

serve marks "$WORK/user_marks"
start -x "$server" -e 'probe process.mark("guarded") { println($arg1) }'
ask marks during
is "a running program's semaphore is raised" "$answer" 1
finish KILL
is_lowered() { ask marks after && [[ $answer == 0 ]]; }
ok "and lowered again, even after SIGKILL" await is_lowered
for input in "${inputs[@]}"; do exec {input}>&-; done
wait

run -p2 -e "probe process(\"$WORK/user_marks\").mark(\"vector\") { println(\$arg1) }"
like "an operand that cannot be read matters only if it is read" "$err" 'keeps it in "8f@%xmm0"'
run -p2 -e 'probe process.function("main") { }'
like "plain process needs a target" "$err" 'give one with -c or -x'
run -p2 -e "probe process(\"$WORK/user_tree\").library(\"libabsent.so\").function(\"f\") { }"
like "a library that is not there" "$err" "no library named 'libabsent.so'"
mkfifo "$WORK/fifo"
run -p2 -e "probe process(\"$WORK/fifo\").function(\"f\") { }"
like "a FIFO is no program" "$status $err" '^1 .*regular file'

{
    printf 'void f%d(void) {}\n' {1..1000}
    echo 'int main(void) {' && printf 'f%d();\n' {1..1000} && echo '}'
} | cc -xc -o "$WORK/with space é" -
run -c "'$WORK/with space é'" -e 'global n, m
    probe process.function("f[0-9]*") { n[ppfunc()]++ }
    probe process.function("f[0-9]*").return { m++ }
    probe end { foreach (name in n) once += n[name] == 1; println(once, " ", m) }'
is "a thousand functions are told apart" "$out$err" "1000 1000"
done_testing

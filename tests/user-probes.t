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
check_markers

run -l "process(\"$WORK/user_tree\").function(\"{main,_sta*,absent}\")"
is 'braces in a name list alternatives' "$(grep -oP '(?<=function\(")[a-z_]+' <<<"$out" | xargs)" '_start main'

serve ours "$WORK/user_tree"
ours=$server
serve other "$WORK/user_tree"
other=$server
count='{ calls[pid()]++ } global calls probe end { foreach (id+ in calls) printf("%d:%d ", id, calls[id]) }'

start -e "probe process($ours).function(\"work\") $count"
ask ours one && ask other one && ask ours two
finish INT
is "process(PID) sees that process alone" "$out" "$ours:2 "

start -e "probe process(\"$WORK/user_tree\").begin { if (ppid() == $$)
    printf(\"%d %s %s %d|\", pid(), execname(), cmdline_arg(1), @var(\"generation\")) }"
finish INT
is "processes that run already begin too, as themselves" "$(tr '|' '\n' <<<"$out" | sort -n | xargs)" \
    "$(printf '%d user_tree serve 5\n' "$ours" "$other" | sort -n | xargs)"
check_running_target ours "$ours"
serve threads "$WORK/user_tree" threads
read -r -u "${outputs[threads]}"
start -x "$server" -e 'probe process.thread.begin { println(pid() == target() && tid() != pid()) }'
finish INT
is "running threads begin too" "$out" $'1\n1'

run -c "$WORK/user_tree once" -e 'probe process.library("libtotal.so").function("library_add").exported.return {
    println($amount, " ", $return, " ", pp() =~ "add...exported.return$") }'
is ".exported has its variables, though no place in the source" "$out$err" "2 1002 1"
run -l "process(\"$WORK/user_tree\").function(\"{work,serve,have_children}\").exported"
is "and leaves out static functions" "${out##*.function}" '("work").exported'

start -e "probe process(\"$WORK/user_tree\").function(\"work\") { }"
is "another tracer's breakpoint is not taken for the file's code" \
    "$("$STACKTAP" -c "$WORK/user_tree once" -e 'probe process.function("work") { println(ppfunc()) }' 2>&1)" work
finish INT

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
stop_servers

run -p2 -e "probe process(\"$WORK/user_marks\").mark(\"vector\") { println(\$arg1) }"
like "an operand that cannot be read matters only if it is read" "$err" 'keeps it in "8f@%xmm0"'
run -p2 -e 'probe process.function("main") { }'
like "plain process needs a target" "$err" 'give one with -c or -x'
run -p2 -e "probe process(\"$WORK/user_tree\").library(\"libabsent.so\").function(\"f\") { }"
like "a library that is not there" "$err" "no library named 'libabsent.so'"
workload exit_32 -m32 -static -nostdlib -Wl,--entry=start
run -c "$WORK/exit_32" -e 'probe process.function("start") { }'
like "a 32-bit program is refused" "$status $err" "^1 .*:1:7: error: .*exit_32' is a 32-bit program"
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

# shellcheck shell=bash disable=SC2016,SC2034,SC2154 # scripts have their own $; tests share these variables
# Checks of user probes that run on every kernel. They need their workloads in $WORK.

check_process_tree() {
    run -c "$WORK/user_tree" -e '
    global seen
    probe process.function("work") { seen["work"]++ }
    probe process.function("work").return { seen["returned"] += @var("generation") == 5 }
    probe process.library("libtotal.so").function("library_add").return { seen["added"] += $amount }
    probe process.plt("library_add") { seen["plt " . $$name]++ }
    probe process.begin { seen["begin"]++ }
    probe process.end { seen["end"]++ }
    probe process.thread.begin { seen["thread.begin"]++ }
    probe process.thread.end { seen["thread.end"]++ }
    probe process.syscall { if ($syscall == 110) seen["total"] = @var("library_total", "'"$WORK/libtotal.so"'") }
    probe end { foreach (what+ in seen) printf("%s %d, ", what, seen[what]) }'
    is "functions, libraries, stubs and events are counted in the whole tree" "$out$err" \
        "added 10, begin 5, end 4, plt library_add 5, returned 5, thread.begin 2, thread.end 2, total 1006, work 5, "
}

check_markers() {
    run -c "$WORK/user_marks" -e '
    probe process.mark("guarded") { printf("%d%s ", $arg1, user_string($arg2)) }
    probe process.provider("shop").mark("order-placed") { printf("%s:%s:%d ", $$provider, $$name, $arg1) }
    probe process.mark("forms") { printf("%s ", $$parms$) }
    probe process.mark("vector") { print($$parms) }'
    is "markers, semaphores and every form of operand" "$out$err" \
        "-2text -1text 0text 1text 2text shop:order__placed:200 shop:order__placed:-1 $(
        )arg1=-2 arg2=7 arg3=-5 arg4=10 arg5=-40 arg6=20 arg7=30 arg1=? arg2=0x3"
}

# serve NAME PROGRAM [MODE]: starts it as $server. `ask NAME LINE` sends it a line, and sets $answer.
declare -A inputs outputs
serve() {
    mkfifo "$WORK/$1.in" "$WORK/$1.out"
    "$2" "${3:-serve}" <"$WORK/$1.in" >"$WORK/$1.out" &
    server=$!
    exec {input}>"$WORK/$1.in" {output}<"$WORK/$1.out"
    inputs[$1]=$input outputs[$1]=$output
    [[ ${3-} ]] || ask "$1" ready
}
ask() {
    echo "$2" >&"${inputs[$1]}"
    read -r -u "${outputs[$1]}" answer
}
stop_servers() {
    for input in "${inputs[@]}"; do exec {input}>&-; done
    wait
}

# is_whole NAME EXPECTED: of $out. Linux 6.1 can take a new child's probes away for a moment, which must then be said.
is_whole() {
    if [[ $(uname -r) == 6.1.* && $err == *'may have run for a moment'* ]]; then
        like "$1, or that is said" "$out" '^[1-9]'
    else
        is "$1" "$out$(grep moment <<<"$err")" "$2"
    fi
}

# While another process uses the library. On one CPU, where the kernel would swap relatives' events if it could.
check_inheritance() {
    run -c "taskset -c 0 $WORK/user_tree dynasty" -e "global calls, added
        probe process(\"$WORK/libtotal.so\").function(\"library_add\") { calls++ }
        probe process(\"$WORK/libtotal.so\").function(\"library_add\").return { added += \$amount }
        probe end { println(calls, \" \", added) }"
    is_whole 'no descendant misses a hit in a library that others use' '79 158'
}

check_lost_returns() {
    run -c "$WORK/user_returns descend" -e 'global n
        probe process.function("descends").return, process.function("last").return { n++ }
        probe end { println(n) }'
    like "returns past the kernel's 64 trampolines are counted" "$out $err" '^127 stacktap: lost 75 returns'
}

# check_running_target NAME PID: of a server.
check_running_target() {
    start -x "$2" -e 'global n probe process.begin { n++ } probe process.thread.begin { n += 100 }
        probe end { println(n, " ", pid() == stp_pid()) }'
    ask "$1" fork
    finish INT
    is "a running target begins once, and so does its new child" "$out" "2 1"
}

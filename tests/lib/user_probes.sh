# shellcheck shell=bash disable=SC2016,SC2154 # the scripts have their own $, and tap.sh sets $out
# Checks of user probes that run on every kernel. They need user_tree, its library and user_marks in $WORK.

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

# With the library in use by another process. On one CPU, where the kernel would swap relatives' events if it could.
check_inheritance() {
    local other
    exec {other}> >(exec "$WORK/user_tree" serve >"$WORK/other-user")
    echo ready >&"$other"
    await test -s "$WORK/other-user"
    run -c "taskset -c 0 $WORK/user_tree dynasty" -e "global calls, added
        probe process(\"$WORK/libtotal.so\").function(\"library_add\") { calls++ }
        probe process(\"$WORK/libtotal.so\").function(\"library_add\").return { added += \$amount }
        probe end { println(calls, \" \", added) }"
    exec {other}>&-
    is "no descendant misses a hit in a library that others use" "$out" "79 158"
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

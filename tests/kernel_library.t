#!/bin/bash
# The library's values for tasks, files and events that are out of the ordinary.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
needs_root
workload rarities -static -pthread

# traces ARGUMENTS SCRIPT
traces() { run --target-only -c "$WORK/rarities $1" -e "$2"; }

traces descriptors 'probe syscall.sysfs {
    path = fullpath_struct_file(task_current(), task_fd_lookup(task_current(), long_arg(2)))
    print(path == user_string(pointer_arg(3)) ? "=" : path)
}'
is "paths are those of /proc/PID/fd" "$out$err" '======'

traces threads 'global answers probe scheduler.cpu_off {
    answers[pid2execname(stp_pid()), ns_tid() == tid() || !ns_tid(), ns_pid() == pid() || !ns_pid(),
            ns_ppid() == ppid() || !ns_ppid()] = 1
} probe end { foreach ([a, b, c, d] in answers) printdln(" ", a, b, c, d) }'
is "a thread that has ended can still ask about tasks" "$out$err" 'stacktap 1 1 1'

traces threads 'global answers probe scheduler.cpu_off {
    if (task_prev->exit_state)
        answers[fullpath_struct_path(task_cwd_path(task_prev)), fullpath_struct_file(task_prev, current_exe_file())] = 1
} probe end { foreach ([directory, program] in answers) printf("<%s%s>", directory, program) }'
is "it has no directory and no program" "$out$err" '<>'

traces namespace 'probe signal.syskill { printdln(" ", pid, pid_name, sig_pid == pid(), ns_pid()) }'
is "a signal's recipient is found in the sender's namespace" "$out$err" '1 rarities 1 1'

traces "$(seq -s ' ' 1500)" 'probe syscall.exit_group { println(cmdline_args(1499, -1, ","), " ", cmdline_arg(1200)) }'
is "late arguments are found" "$out$err" '1499,1500 1200'

traces cycles 'global n probe syscall.sysfs { n = get_cycles() - n } probe end { println(n) }'
read -r least most counted <<<"${out//$'\n'/ }"
ok "get_cycles runs at the rate of the processor's counter" \
    test "$counted" -ge $((least * 99 / 100)) -a "$counted" -le $((most * 101 / 100))

deep=$(printf 'd/%.0s' {1..300})
mkdir -p "$WORK/$deep"
run -D MAXSTRINGLEN=1024 --target-only -c "env -C $WORK/$deep true" -e 'probe syscall.exit_group {
    task = task_current()
    println(fullpath_struct_path(task_cwd_path(task)), " ", reverse_path_walk(task->fs->pwd->dentry))
}'
like "a path that is too deep says so" "$out$err" '^\.\.\.(/d)+ \.\.\.(/d)+$'
done_testing

#!/bin/bash
# What a handler takes from its site: @entry, the site's own locals, C types through variables, and %m.
# shellcheck disable=SC2016 # the dollars are the scripts'
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
needs_root

workload nested_calls -O0 -g

# prints NAME EXPECTED SCRIPT
prints() {
    run --target-only -c "$WORK/nested_calls" -e "$3"
    is "$1" "$status $out$err" "0 $2"
}

prints '@entry belongs to its own call in a recursion' '0:0:d0 1:10:d1 2:20:d2 3:30:d3 ' \
    'probe process.function("descend").return { printf("%d:%d:%s ", @entry($n), $return, @entry(sprint("d", $n))) }'
prints '@entry at a system call, with a local of the entry' 'close 1234 -9' \
    'probe syscall.close.return { if (@entry(fd) == 1234) println(name, " ", @entry($fd), " ", retval) }'
prints '@entry is taken even while the condition is false' '2 3 ' \
    'global on probe process.function("descend").return if (on) { print(@entry($n), " ") }
     probe process.function("descend").return { on = $return >= 10 }'
prints "a site's local can be changed on one path" '1235' \
    'probe syscall.close { if ($fd != 1234) next; if (pid()) fd++; println(fd) }'
prints "a script may reuse the name of a site's local" 'mine' \
    'probe syscall.close { fd = "mine"; if ($fd == 1234) println(fd) }'
prints 'a point that is named twice fires twice' '11' \
    'probe syscall.close, syscall.close { if (fd == 1234) print(1) }'
prints 'C types flow through locals and results' '11' \
    'function me() { return &@cast(task_current(), "task_struct") }
     probe syscall.exit_group { t = me(); leader = t->group_leader; println(leader == t, me()->tgid == leader->pid) }'
prints '%m and %M read kernel memory' '[n] [nest] [    ne] [nes] [6e] [6e657374] [    6e65] 7' \
    'probe syscall.exit_group { a = &@cast(task_current(), "task_struct")->comm[0]
       printf("[%m] [%.4m] [%6.2m] [%.*m] [%M] [%.4M] [%*.2M] %d", a, a, a, 3, a, a, a, 8, a, 7) }'
done_testing

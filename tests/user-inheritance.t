#!/bin/bash
# Probes in a library that others use: they reach all of the target's tree and no one else, and leave nothing behind.
# shellcheck disable=SC2016 # the scripts have their own $
. "$(dirname "$0")/lib/tap.sh"
. "$TESTS/lib/user_probes.sh"
. "$TESTS/lib/tracefs.sh"
needs_root

workload user_library -g -shared -fPIC -o "$WORK/libtotal.so"
workload user_tree -g -pthread -L"$WORK" -ltotal -Wl,-rpath,'$ORIGIN'
serve ours "$WORK/user_tree"
ours=$server
serve other "$WORK/user_tree"
other=$server

adding="process(\"$WORK/libtotal.so\").function(\"library_add\")"
count="global calls probe $adding { calls++ } probe end { println(calls) }"
has_breakpoint() {
    local base offset
    base=$(awk -v file="$WORK/libtotal.so" '$6 == file { sub(/-.*/, ""); print; exit }' "/proc/$1/maps")
    offset=$(nm "$WORK/libtotal.so" | awk '$3 == "library_add" { print $1 }')
    [[ $(dd if="/proc/$1/mem" bs=1 count=1 skip=$((0x$base + 0x$offset)) status=none | od -An -tx1) == ' cc' ]]
}
has_no_breakpoint() { ! has_breakpoint "$1"; }
sweeper_of() { pgrep -P "$1" -x probe-sweeper; }
has_sweeper() { sweeper_of "$1" >/dev/null; }

check_inheritance

start -x "$ours" -e "$count"
ok 'the target has the breakpoint' has_breakpoint "$ours"
ok 'another user of the library has none' has_no_breakpoint "$other"
ask ours one && ask other one && ask ours fork
ours=$answer
finish INT
is "a running target's probes see it and its new child alone" "$out" 2
ok 'no breakpoint stays in the child' has_no_breakpoint "$ours"

for brood in brood{1..3}; do
    serve "$brood" "$WORK/user_tree" brood
    read -r -u "${outputs[$brood]}"
    start -x "$server" -e "$count"
    ask "$brood" stop
    finish
    is_whole 'a child that is born while the probes are being set gets them' "$answer"
done

start -x "$ours" -e "$count"
first=$tracer defined=$(definitions_of "$tracer")
mv "$WORK/stdout" "$WORK/first"
ok 'the probes are defined in tracefs' is_defined "${defined:?}"
await has_sweeper "$first"
unlike 'the sweeper holds no BPF object' "$(cat "/proc/$(sweeper_of "$first")"/{maps,fdinfo/*})" 'bpf-map|(prog|map)_id'
start -x "$ours" -e "$count"
ask ours one
finish INT
ask ours two
kill -INT "$first" && wait "$first"
is 'two tracers leave each other alone' "$out $(<"$WORK/first")" '1 2'
ok 'a run removes its definitions' await is_undefined "$defined"

set -m
start -x "$ours" -e "$count"
set +m
defined=$(definitions_of "$tracer")
kill -KILL -- "-$tracer"
finish
ok 'so does one whose process group is killed' await is_undefined "${defined:?}"
ok 'and its breakpoint goes' await has_no_breakpoint "$ours"

start -x "$ours" -e "$count"
defined=$(definitions_of "$tracer")
await has_sweeper "$tracer"
sweeper=$(sweeper_of "$tracer")
kill -KILL "$sweeper"
await grep -q '^State:.Z' "/proc/$sweeper/status"
ask ours one
finish INT
is 'a run outlives its sweeper' "$out" 1
ok 'and clears up by itself' await is_undefined "${defined:?}"

start -x "$ours" -e "$count"
defined=$(definitions_of "$tracer")
await has_sweeper "$tracer"
kill -KILL "$(sweeper_of "$tracer")"
finish KILL
ok 'no breakpoint stays when both are killed' await has_no_breakpoint "$ours"
run -c "$WORK/user_tree once" -e "$count"
ok 'and the next run removes their definitions' await is_undefined "${defined:?}"

# The control group is made in a guest alone.
if [[ ${PREBUILT-} ]]; then
    group=/sys/fs/cgroup/tracer
    mkdir $group && echo $$ >$group/cgroup.procs
    start -x "$ours" -e "$count"
    echo $$ >/sys/fs/cgroup/cgroup.procs
    echo 1 >$group/cgroup.kill
    finish
    await grep -q 'populated 0' $group/cgroup.events
    ok 'no breakpoint stays when the control group is killed' await has_no_breakpoint "$ours"
    ask ours fork
    ok 'and what is left defined sets none' has_no_breakpoint "$answer"
fi

run -c "$WORK/user_tree once" -e 'global n
    probe process.library("libc.so*").function("[_a-r]*").call { n[ppfunc()]++ }
    probe end { println(n["exit"], n["_exit"], n["__libc_start_main_impl"] + n["__libc_start_main"], n["abort"]) }'
is 'more inherited sites than one handler has keys for' "$out" 1110

# stacktap is the namespace's first process, so the kernel kills all the others when it ends.
cat >"$WORK/contained" <<SCRIPT
#!/bin/bash
exec unshare --pid --fork --mount-proc bash -c 'sleep infinity & exec "\$@"' - "$STACKTAP" "\$@"
SCRIPT
printf '%s\n' '#!/bin/bash' ". '$TESTS/lib/tracefs.sh'" 'definitions_of 1' >"$WORK/name-events"
chmod +x "$WORK/contained" "$WORK/name-events"
STACKTAP=$WORK/contained run -c "$WORK/name-events" -e 'global ends
    probe process.library("libc.so*").function("exit").call { ends++ }
    probe end { println(ends > 0) }'
like 'in a container, the probes are inherited too' "$out" $'^stacktap/run[0-9a-f]+\n1$'
ok 'and their definitions are gone before it ends' is_undefined "${out%$'\n'*}"

# with_tracefs COMMAND: runs stacktap after that has changed /sys/kernel/tracing, in a mount namespace.
with_tracefs() {
    local change=$1
    shift
    unshare -m bash -c "$change"' /sys/kernel/tracing && exec "$@"' - "$STACKTAP" "$@" >"$WORK/stdout" 2>"$WORK/stderr"
    collect
}
with_tracefs 'mount -t tmpfs none' -c "$WORK/user_tree dynasty" -e "$count"
is_whole 'tracefs need not be mounted' 79
with_tracefs 'mount -t tracefs none /mnt && mount --bind -o ro /mnt' -c "$WORK/user_tree" -e "$count"
like 'where it is read-only, children are followed, and said to be late' "$out $err" '^[345] .* 3 child processes may'

stop_servers
done_testing

#!/bin/bash
# Debian's SystemTap examples, unchanged, from the installed package. They all watch one run of a known workload.
# The argument picks those that need "tracepoints" (the default) or kernel "functions", or "all".
# shellcheck disable=SC2016 # the dollars are awk's
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
needs_root
examples=${1:-tracepoints}
workload activity -static
declare -A tracers

# On tmpfs, since stat does not give the kernel's own device number on every file system.
folder=$(mktemp -d -p /dev/shm)
: >"$folder/data"
read -r major minor inode < <(stat -c '%Hd %Ld %i' "$folder/data")
mkfifo "$WORK/go"
(read -r <"$WORK/go" && exec "$WORK/activity" "$folder") &
target=$!

# trace EXAMPLE ARGUMENTS...
trace() {
    local name=${1##*/} path=/usr/share/systemtap/examples/$1.stp
    [[ $1 != tutorial/* ]] || path=/usr/share/doc/systemtap/examples/$1.stp
    : >"$WORK/$name.err"
    "$STACKTAP" -v --target-only -x "$target" "$path" "${@:2}" >"$WORK/$name.out" 2>"$WORK/$name.err" &
    tracers[$name]=$!
}

is_ready() { [[ $(<"$WORK/$1.err") == *'the probes are live'* ]] || ! kill -0 "${tracers[$1]}" 2>/dev/null; }

# prints NAME COUNT PATTERN: the example printed COUNT lines that match, with each run of blanks taken as one space.
prints() {
    [[ -v tracers[$1] ]] || return 0
    local count=0 words
    while read -ra words; do
        [[ ! ${words[*]} =~ $3 ]] || count=$((count + 1))
    done <"$WORK/$1.out"
    err=$(<"$WORK/$1.err")$'\n'$(<"$WORK/$1.out")
    is "$1 prints '$3' $2 times" "$count" "$2"
}

if [[ $examples != functions ]]; then
    trace general/func_time_stats syscall.nanosleep
    trace io/iodevstats
    trace io/iostats
    trace io/iotime
    trace lwtools/accept2close-nd
    trace lwtools/execsnoop-nd
    trace lwtools/killsnoop-nd
    trace lwtools/opensnoop-nd
    trace lwtools/syscallbypid-nd
    trace network/connect_stat 127.0.0.1
    trace network/nettop
    trace process/forktracker
    trace process/futexes
    trace process/proc_snoop
    trace process/sig_by_proc
    trace process/sigkill
    trace process/sleeptime
    trace process/spawn_seeker
    trace process/strace
    trace process/wait4time
fi
if [[ $examples != tracepoints ]]; then
    trace io/inodewatch "$major" "$minor" "$inode"
    trace io/inodewatch2 "$major" "$minor" "$inode"
    trace memory/pfaults
    trace network/tcp_connections
    trace profiling/functioncallcount 'vfs_[rw][er][ai]*'
fi

for name in "${!tracers[@]}"; do
    await is_ready "$name"
done
echo >"$WORK/go"
wait "$target"
rm -r "$folder"
kill -INT "${tracers[@]}" 2>/dev/null
for name in "${!tracers[@]}"; do
    wait "${tracers[$name]}" || failed+=" $name"
done
is "each of ${#tracers[@]} examples ends well" "${failed-}" ''

prints iostats 1 '^activity 4 10 9 1000 10 9 1000$'
prints forktracker 5 "activity \\($target:$target\\) created"
prints forktracker 1 'is exec.ing "/proc/self/exe"'
prints tcp_connections 1 "^0 activity $target 4242 127.0.0.1$"
prints func_time_stats 1 '^intervals min:([2-9][0-9]{3}|[0-9]{5,})us .* count:5 '
prints inodewatch 10 "^activity\\($target\\) vfs_write 0x[0-9a-f]+/$inode$"
prints inodewatch 10 "^activity\\($target\\) vfs_read 0x[0-9a-f]+/$inode$"
prints inodewatch2 1 "^activity\\($target\\) notify_change 0x[0-9a-f]+/$inode 100600 0$"
prints iodevstats 1 "^activity $major, $minor 10 9 1000 10 9 1000$"
prints iotime 1 'access "data" read: 0 write: 0$'
prints accept2close-nd 1 "$target activity [0-9]+ [0-9]+ ms$"
prints execsnoop-nd 1 " 0 $target [0-9]+ exe again$"
prints killsnoop-nd 7 "^$target activity 10 $target "
prints opensnoop-nd 3 "^0 $target activity -2 missing$"
prints syscallbypid-nd 1 "^$target activity getppid 100$"
prints pfaults 64 "^[0-9]+:$target:268[4-6][0-9]{5}d:w:minor:[0-9]+$"
prints connect_stat 2 "^127.0.0.1: activity \\($target\\),0,31 -> "
prints futexes 1 "^activity\\[$target\\] lock 0x[0-9a-f]+ contended 2 times"
prints proc_snoop 5 ' activity create p:'
prints proc_snoop 7 ' activity sighandle 10 \(SIGUSR1\)$'
prints proc_snoop 2 ' activity exit 768$'
prints sig_by_proc 1 '^activity activity SIGUSR1 7$'
prints sigkill 1 '^SIGKILL was sent to activity \(pid:[0-9]+\) by activity uid:0$'
prints sleeptime 5 "$target \\(activity\\) nanosleep: ([2-9][0-9]{3}|[0-9]{5,})$"
prints spawn_seeker 1 '^activity 5 \(100%\)$'
prints strace 3 ' open\("missing", O_RDONLY\|O_CLOEXEC\) = -2 \(ENOENT\)$'
prints strace 100 ' getppid\(\) = '
prints wait4time 5 "$target \\(activity\\) wait4: "
prints functioncallcount 1 '^vfs_write 10$'
if [[ -v tracers[nettop] ]]; then
    # 4 datagrams, then the handshake, 3 messages, acknowledgements and a reset. Its timer may split the report.
    packets=$(awk '$3 == "lo" && $8 == "activity" { sent += $4 } END { print sent }' "$WORK/nettop.out")
    ok "nettop counts the packets ($packets)" test "$packets" -ge 11 -a "$packets" -le 14
fi
done_testing

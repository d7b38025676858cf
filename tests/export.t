#!/bin/bash
# --export, --every and --annotate.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
needs_root
cd "$WORK" || exit
workload known_calls -g
formats=(folded pb.gz json svg html)
all=("${formats[@]/#/--export=out.}")

stacks_of() { "$TESTS/export/stacks_of" "$1"; }
from_main() { stacks_of "$1" | sed 's/\t.*|main|/ /'; }
total() { awk '{ sum += $NF } END { print sum + 0 }' "$@"; }
trace() { run --target-only -c ./known_calls "$@"; }

trace "${all[@]}" "$TESTS/export/calls.stp" word
is 'the script prints its total' "$status $(grep $'^\t' <<<"$out" | total)" '0 120'
expected='3 closes_script|ask
3 has_a_semicolon|ask
3 is_not_text|ask
90 often|ask
21 seldom|folded_in|ask'
for format in "${formats[@]}"; do
    is "$format has the same stacks and sums, though end deleted them" "$(from_main "out.$format")" "$expected"
done
raw=$(go tool pprof -raw out.pb.gz)
like 'pprof has the count first' "$raw" $'samples/count calls/count\n.* 30 +90:'
like 'pprof has lines and inlines' "$raw" $'folded_in [^ ]*known_calls.c:[0-9]+ s=0[^\n]*\n +seldom '
like 'pprof has build ids' "$raw" "known_calls $(readelf -n known_calls | awk '/Build ID/ { print $3 }')"

trace --export out.folded --export-array calls:count "$TESTS/export/calls.stp" word
is 'the weight can be chosen' "$(total out.folded)" 40
trace --export out.folded -e 'global a probe syscall.getppid { a[ubacktrace()] <<< 5 }
    probe end { foreach (s in a) println(@count(a[s])) }'
is 'a script that reads only counts is weighed by them' "$(total out.folded)" 40

trace --export out.folded --export out.pb.gz --label team=blue \
    -e 'global a probe syscall.getppid { a[backtrace(), execname(), ubacktrace(), 7]++ }'
like 'other keys are roots, and the kernel is on top' "$(<out.folded)" \
    $'known_calls;7;_start;[^ ]*;main;often;ask;[^ ]*do_syscall_64[^ ]* 30\n'
like 'in pprof they are labels' "$(go tool pprof -raw out.pb.gz)" \
    'execname:\[known_calls\] host:\[.+\] key4:\[7\] team:\[blue\]'

trace --export out.folded -e 'global a probe syscall.getppid { a["one", ubacktrace(), "two", ubacktrace()]++ }'
like 'two user stacks stand one on the other' "$(<out.folded)" \
    'one;_start;[^ ]*;often;ask;--;two;_start;[^ ]*;often;ask 30'

for key in 'sprint_ubacktrace()' 'sprint_ustack(ubacktrace())' 'execname() . ":" . ubacktrace()'; do
    trace --export out.folded -e "global a probe syscall.getppid { a[$key]++ }"
    like "a key of $key" "$(<out.folded)" ';main;seldom;folded_in;ask 7'
done
for key in 'uaddr()' 'usymname(uaddr())'; do
    trace --export out.folded -e "global a probe syscall.getppid { a[$key]++ }"
    is "a key of $key" "$(<out.folded)" 'ask 40'
done
trace --export out.folded -e 'global at, n, sums probe syscall.getppid { at[n++] = ubacktrace() }
    probe end { foreach (i in at) sums[at[i]] += 2 }'
is 'an array that end fills' "$(total out.folded)" 80

objcopy --strip-debug --redefine-sym 'closes_script=</script><!--&"' --redefine-sym 'has_a_semicolon=x;y 12' \
    --redefine-sym $'is_not_text=\xff\xef\xbf\xbf\n\\é' known_calls hostile
run --target-only -c ./hostile "${all[@]}" -e 'global a probe syscall.getppid { a[ubacktrace()]++ }'
expected='1 </script><!--&"|ask
1 \xff\xef\xbf\xbf\x0a\é|ask
30 often|ask
7 seldom|ask
1 x;y 12|ask'
for format in "${formats[@]:1}"; do
    is "hostile names stay one frame in $format" "$(from_main "out.$format")" "$expected"
done
is 'and in folded' "$(from_main out.folded)" "${expected/x;y /x:y_}"
trace --export out.folded --export-array a -e 'global a probe syscall.getppid { a[execname()]++ }'
is 'a hostile command name is one frame' "$(head -n 1 out.folded)" 'a:b\x0a\x1b[2J_12 3'

run --export out.folded --export-array a -e 'global a probe oneshot { a["x"] = 2; a["y"] = -1; a["z"] = 0 }'
is 'only positive weights are written' "$(<out.folded)" 'x 2'
like 'and the rest is reported' "$err" 'negative weight: 1'
run --export out.folded --export-array a -e 'global a%[2] probe oneshot { for (i = 0; i < 9; i++) a[i]++ }'
is 'elements that wrapped away count' "$(total out.folded)" 9
run "${all[@]}" --export-array a -e 'global a probe oneshot { if (pid() == 0) a[1]++ }'
for format in "${formats[@]}"; do
    is "an empty $format is valid" "$status $(stacks_of "out.$format" && echo read)" '0 read'
done

# refused MESSAGE ARGUMENTS...
refused() {
    local message=$1
    shift
    run "$@" -e 'global a, b, s probe begin { println("ran"); exit() }
        probe end { a[ubacktrace()]++; b[backtrace()]++; s[1] = "" }'
    like "refused before the run: $*" "$status:$out:$err" "^1::.*$message"
}
mkdir directory.svg
ln -s victim link.svg
mkfifo pipe.svg
refused 'No such file' --export missing/out.svg
refused 'a directory' --export directory.svg
refused 'symbolic link' --export link.svg
refused 'not a regular file' --export pipe.svg
refused 'No such file' --record missing/out.db
refused 'must end in' --export out.png
refused 'choose one with --export-array: a, b' --export out.svg
refused 'no such array' --export out.svg --export-array c
refused 'not an array of numbers' --export out.svg --export-array s
refused 'only an aggregate' --export out.svg --export-array a:count
refused 'NAME=VALUE' --export out.svg --label team
refused 'needs --export' --every 1

echo old >out.folded
(
    trap '' XFSZ
    ulimit -f 1
    run --export out.folded --export-array a -e 'global a probe oneshot { for (i = 0; i < 9999; i++) a[i]++ }
        probe end { delete a }'
    [[ $status == 1 && $err == *"cannot write 'out.folded': File too large"* ]]
)
is 'a failed write is reported, and leaves the old file and no other' "$? $(<out.folded) $(find . -name '.stacktap*')" \
    '0 old '

# The command goes on until each tracer has written two intervals.
cat >repeat <<'SCRIPT'
#!/bin/sh
until [ "$(ls "$1"-* 2>/dev/null | wc -l)" -ge 2 ]; do ./known_calls && echo 40; done >"$1.made"
SCRIPT
chmod +x repeat
declare -A handlers=([added]='a[ubacktrace()] <<< 1' [read]='a[ubacktrace()]++; if (a[ubacktrace()] < 0) exit()'
    [deleted]='a[ubacktrace()]++ } probe timer.ms(30) { delete a')
for name in "${!handlers[@]}"; do
    "$STACKTAP" --target-only -c "./repeat $name" --every 1 --export "$name.folded" >/dev/null \
        -e "global a probe syscall.getppid { if (execname() == \"repeat\") next; ${handlers[$name]} }" &
done
wait
for name in "${!handlers[@]}"; do
    is "--every loses and repeats nothing of an array that is $name" "$(total "$name"-*)" "$(total "$name.made")"
done
like 'its files have time stamps' "$(echo added-*)" '^(added-[0-9]{8}T[0-9]{6}Z\.folded ?){3,}$'

annotated=(--annotate ask --annotate absent -e 'global a probe syscall.getppid { a[ubacktrace()]++ }
    probe end { delete a }')
trace "${annotated[@]}"
like '--annotate gives the total' "$out" 'ask \[.*known_calls\]: 40 of 40 samples'
like 'the source line' "$out" '40 100.0%  known_calls.c:[0-9]+ +(sink = result|__asm__)'
like 'and the instruction' "$out" $'syscall[^\n]*\n +40 100.0% +[0-9a-f]+:  movq +%rax'
like 'a function with no samples is reported' "$err" "'absent'.*busiest functions are ask"

run --target-only -c "python3 -S $TESTS/workloads/names/jit.py adjacent" --annotate 'sh*rt' "${annotated[@]:4}"
like 'JIT code is annotated' "$out" \
    $'short \\[JIT\\]: 4 of .*4 100.0%  toy.js:2\n.*syscall[^\n]*\n +4 100.0% +[0-9a-f]+:  popq'

cp "$TESTS/workloads/known_calls.c" secret.c
chmod 600 secret.c
chmod 755 .
cc -O2 -g -o private secret.c
run --target-only -c 'setpriv --reuid=65534 ./private' "${annotated[@]}"
like 'a source file that the traced user cannot read is not shown' "$out" $'40 100.0%  secret.c:[0-9]+\n'

done_testing

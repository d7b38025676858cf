#!/bin/bash
# Each frame is put down to the very file that was running, whatever becomes of it or its process.
# shellcheck source=tests/lib/chains.sh
. "$(dirname "$0")/lib/chains.sh"
needs_root
cd "$WORK" || exit

workload stacks/shapes -fno-optimize-sibling-calls -Wl,--build-id=none -o shapes
workload stacks/shapes -fno-optimize-sibling-calls -static -o static
workload stacks/constructor -fno-optimize-sibling-calls -o constructor
workload stacks/constructor -fno-optimize-sibling-calls -shared -fPIC -o library.so
workload stacks/crowds -fno-optimize-sibling-calls -o crowds
workload stacks/strange_code -fno-optimize-sibling-calls -o strange

for i in {1..30}; do cp constructor "new$i"; done
# shellcheck disable=SC2016 # for the command's shell
marks 'sh -c "for program in ./new*; do \$program; done"'
is 'one hit in the constructor of each never-seen program' "$chains" '30 mark early'

marks './shapes orphan'
is 'after the main thread has exited, with no build id' "$chains" '1 mark survivor'

# held COMMAND: it is sent one line, and the end of its input once its first stack has been printed.
held() {
    rm -f input && mkfifo input
    exec 7<>input
    start --target-only -c "sh -c '$1 <input >/dev/null'" \
        -e 'probe syscall.getsid { print_ubacktrace() print("\t1\n") }' 7>&-
    echo >&7
    await grep -q $'^\t' "$WORK/stdout"
    exec 7>&-
    finish
    read_chains
}

held './strange from_memfd'
is 'a program in a memfd' "$chains" '1 mark linger main'
held './strange copied'
is 'text copied to anonymous memory' "$chains" '1 mark linger copied main'
held './strange altered'
unlike 'but not if the copy differs' "$chains" 'mark|linger'

mkdir -p jail/bin lower upper scratch merged
cp static jail/bin/inmate
cp shapes lower/layered
held 'chroot jail /bin/inmate on_request'
like 'in a chroot' "$chains" ' mark plain on_request main '
like 'under the path that it has there' "$out" '\[/bin/inmate\]'
cat >container <<'SCRIPT'
mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=scratch overlay merged
exec "$@"
SCRIPT
contained=(unshare --mount --pid --fork --mount-proc sh -e container)
held "${contained[*]} merged/layered on_request"
is 'on overlayfs in a container' "$chains" '1 mark plain on_request main'
out=$("${contained[@]}" "$STACKTAP" --target-only -c 'merged/layered plain' -e "$(counting syscall.getsid)")
read_chains
is 'with stacktap inside it' "$chains" '1 mark plain main'

cp shapes veteran
mkfifo requests replies
./veteran on_request <requests >replies &
veteran=$!
exec 8>requests
read -r <replies
rm veteran
start --target-only -x $veteran -e "$(counting syscall.getsid)" 8>&-
echo >&8
exec 8>&-
wait $veteran
finish INT 2>/dev/null
read_chains
is '-x on a deleted program that was already running' "$chains" '1 mark plain on_request main'

# Nothing has told us where its files are, and by the time we hear of the hit it has gone.
cp shapes elder
./elder on_request <requests >replies &
elder=$!
exec 8>requests
read -r <replies
script="probe mark = syscall.getsid { if (pid() != $elder) next } $(counting mark)"
start --target-only -x $$ -e "$script" 8>&-
kill -STOP "$tracer"
echo >&8
exec 8>&-
wait $elder
kill -CONT "$tracer"
finish INT
read_chains
is 'a process from before the run that exits at once' "$chains" '1 mark plain on_request main'

# unheard NAME COMMAND...: the command comes and goes while stacktap is stopped.
unheard() {
    start --target-only -x $$ -e "$(counting syscall.getsid)"
    kill -STOP "$tracer"
    "${@:2}"
    kill -CONT "$tracer"
    finish INT
    read_chains
    like "a process that has gone $1" "$chains" '^1 [^?]*mark plain main[^?]*$'
}

unheard 'from a chroot' chroot jail /bin/inmate plain
ln jail/bin/inmate jail/bin/alias && ln jail/bin/inmate jail/bin/namesake
unheard 'by one of its hard links' chroot jail /bin/alias plain
like 'and has that name' "$out" ' : main\+[^[]*\[[^]]*/alias\]'
unheard 'with its container and overlay' "${contained[@]}" merged/layered plain
mkdir 'far off' near
cp shapes 'far off/bound'
unheard 'with its bind mount' unshare --mount sh -ec 'mount --bind "far off" near; near/bound plain'
unshare --mount sh -ec 'mount -t tmpfs own "far off"; cp shapes "far off/private"; echo; read -r _' <requests >replies &
keeper=$!
exec 8>requests
read -r <replies
unheard 'from a file system that only its container has' nsenter -t $keeper --mount "$WORK/far off/private" plain
echo >&8
exec 8>&-
wait $keeper

cp shapes victim
marks 'sh -c "./victim plain; ln victim second; ./victim plain"'
is 'a new link makes no new file' "$(grep -c $'^\t' <<<"$out") $chains" '1 2 mark plain main'
cp shapes victim
marks 'sh -c "./victim plain; : >victim"'
like 'a file truncated at once gives its names or none' "$chains" '^1 (mark plain main|\? CUT)$'

COUNT=200
for ((i = 0; i < COUNT; i++)); do cp library.so $i.so; done
export COUNT
out=$(ulimit -n 100 && "$STACKTAP" --target-only -c './crowds libraries' -e "$(counting syscall.getsid)")
read_chains
is 'more files than descriptors' "$chains" '200 mark early libc libraries main'
is 'each is told from the others at its address' "$(grep -c $'^\t1$' <<<"$out")" 200

COUNT=300
marks './crowds processes'
is "$COUNT short processes have one stack" "$(grep -c $'^\t' <<<"$out") $chains" "1 $COUNT mark once main"
COUNT=1000
marks './crowds threads'
is '1,000 threads' "$chains" '1000 mark worker'
COUNT=200000
marks './crowds churn'
is 'beside a thread that keeps changing the mappings' "$chains" '200000 mark churn main'
marks './crowds splits'
like 'beside one that splits and merges the very code' "$chains" '[0-9]{6} mark third second first splits main'
is 'a stack is right or cut' \
    "$(grep -vE '^[0-9]+( mark( third( second( first( splits( main)?)?)?)?)?)?( libc)?( CUT)?$' <<<"$chains")" ''

# Under the sanitizers stacktap stores stacks too slowly for a flood that is larger than its buffer.
COUNT=$((${SANITIZED:-0} ? 10000 : 100000))
run --target-only -c './crowds stacks' -e 'global seen, all, whole probe syscall.getsid { seen[ubacktrace()] <<< 1 }
    probe end { foreach (s in seen) { all++; whole += @count(seen[s]) == 1 && strlen(s) > 29 * 14 }
        print(all, " ", whole) }'
is "$COUNT distinct stacks, none lost or merged" "$out$err" "$COUNT $COUNT"

start --target-only -x $$ -e 'global seen, all probe syscall.getsid { seen[ubacktrace()]++ }
    probe timer.ms(10) { if (!all) foreach (s in seen limit 1) println(++all) }
    probe end { foreach (s in seen) whole += isinstr(sprint_stack(s), " : main+"); println(whole) }'
COUNT=1 ./crowds stacks
await test -s "$WORK/stdout"
kill -STOP "$tracer"
COUNT=50000 ./crowds stacks
kill -CONT "$tracer"
finish INT
is '50,000 new stacks wait for a reader that is held up' "$out" $'1\n50000'
done_testing

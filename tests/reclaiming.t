#!/bin/bash
# Stacks, files and processes are freed once the script has let go of them, and no sooner.
# shellcheck source=tests/lib/tap.sh disable=SC2119
. "$(dirname "$0")/lib/tap.sh"
needs_root
cd "$WORK" || exit
workload stacks/turnover -fno-optimize-sibling-calls -o turnover
workload stacks/constructor -fno-optimize-sibling-calls -shared -fPIC -o library.so
workload stacks/numbered_call -shared -fPIC -o early1.so
for i in {2..6}; do cp early1.so "early$i.so"; done

cat >turnover.stp <<'SCRIPT'
global fresh, seen, lost, added, resident, moving, moves, addresses, exported, forgotten

probe syscall.getsid { fresh[ubacktrace()] <<< 1 }
probe syscall.getppid {
    if (moves in moving) {
        moving[moves + 1] = moving[moves]
        delete moving[moves++]
    }
}
probe syscall.getpgid {
    if (pid == 1 || pid == 7) added[ubacktrace()] <<< 1
    if (pid == 2) resident = ubacktrace()
    if (pid == 3) moving[moves] = ubacktrace()
    if (pid == 4) addresses[uaddr()] <<< 1
    if (pid == 5) exported[ubacktrace()] <<< 1
    if (pid == 6) forgotten[ubacktrace()] <<< 1
}
probe timer.ms(50) {
    foreach (s in fresh)
        lost += isinstr(sprint_stack(s), "lost")
    foreach (s in fresh)
        seen += @count(fresh[s])
    println(seen)
    delete fresh; delete exported; delete forgotten
}
probe end {
    printf("lost %d\n", lost)
    foreach (s in added) printf("added\n%s", sprint_stack(s))
    printf("resident\n%smoving\n%s", sprint_stack(resident), sprint_stack(moving[moves]))
    foreach (a in addresses) printf("address %s\n", usymdata(a))
}
SCRIPT

seen() { tail -n 1 stdout | grep -x '[0-9]*' || echo 0; }
has_seen() { (($(seen) >= $1)); }
heap() { awk '/^RssAnon:/ { print $2 }' "/proc/$tracer/status"; }
holdings() { cat <(ls "/proc/$tracer/fd") "/proc/$tracer/maps" | wc -l; }
# Were all kept, each stack would take over 800 bytes, and each round of 102 a descriptor or a mapping.
heap_is_flat() { (((($(heap) - first_heap) * 1024) < ($(seen) - first_seen) * 200)); }
files_have_gone() { (($(holdings) - first_holdings < ($(seen) - first_seen) / 102 / 2)); }

start --target-only --export-array exported --export exported.folded -c ./turnover turnover.stp
await has_seen 1
first_seen=$(seen) first_heap=$(heap) first_holdings=$(holdings)
await has_seen 50000
ok 'files that no stack uses are closed' await files_have_gone
# ASan holds freed memory back.
[[ ${SANITIZED-} ]] || ok 'the heap does not grow with the stacks that were deleted' await heap_is_flat
touch stop
finish

in_library() { echo " : numbered_call\+[^ ]* \[$WORK/early$1.so\]"$'\n'"[^ ]* [^ ]* : sleeper\+"; }
like 'no stack has lost its frames' "$status $out" $'^0 .*\nlost 0\n'
like 'a key keeps its stack' "$out" "added.[^:]*$(in_library 1)"
like 'so does a global in the kernel' "$out" "resident.[^:]*$(in_library 2)"
like 'and one that hits keep moving' "$out" "moving.[^:]*$(in_library 3)"
like 'an address that is kept as a number keeps its name' "$out" "address numbered_call\+[^ ]* \[$WORK/early4.so\]"
like 'a deleted stack is kept for the export' "$(<exported.folded)" 'main;sleeper;numbered_call 1$'
like 'a file that was closed is named when it runs again' "$out" "added.[^:]*$(in_library 6)"
done_testing

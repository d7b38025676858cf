#!/bin/bash
# A run of SOAK_MINUTES among short processes, which prints and deletes each second, holds no more at its end than it
# did after its first quarter.
# shellcheck source=tests/lib/soak.sh disable=SC2119
. "$(dirname "$0")/../lib/soak.sh"
workload stacks/crowds -fno-optimize-sibling-calls -o crowds
workload stacks/constructor -fno-optimize-sibling-calls -shared -fPIC -o library.so
for i in {0..4}; do cp library.so "$i.so"; done

cat >rounds <<'SCRIPT'
made=0
until [ -e stop ]; do
    COUNT=5 ./crowds processes threads libraries && made=$((made + 15))
    sleep 0.2
done
echo $made >made
SCRIPT
cat >watch.stp <<'SCRIPT'
global marks, started, latency, samples, callers

probe syscall.getsid {
    marks[execname(), pid(), backtrace(), ubacktrace()] <<< 1
    started[tid()] = gettimeofday_ns()
    printf("event %d %s\n", tid(), usymname(uaddr()))
}
probe syscall.getsid.return {
    latency[tid()] <<< gettimeofday_ns() - started[tid()]
    delete started[tid()]
}
probe process("./crowds").function("once") { callers[pid(), usymname(ustack(1))]++ }
# These stacks are not named: names are kept for all the code that has been shown, and samples go on finding more.
probe timer.profile.freq.hz(97) { samples[pid(), execname(), ubacktrace()]++ }

probe timer.s(1), end {
    foreach ([name, process, kernel, user] in marks)
        printf("marked %d %s %d\n%s\n%s\n", @count(marks[name, process, kernel, user]), name, process,
               sprint_stack(kernel), sprint_stack(user))
    foreach (thread in latency)
        printf("returned %d\n", @count(latency[thread]))
    foreach ([process, name] in callers)
        printf("called by %s\n", name)
    foreach ([process, name, user] in samples- limit 3)
        printf("sampled %d %s %s\n", process, name, user)
    delete marks; delete latency; delete callers; delete samples
}
SCRIPT

# Prints the KB of heap, the KB of kernel maps and programs, the descriptors and the mappings. A file that is being
# read counts for a moment, so each is the least of several looks.
holdings() {
    for _ in 1 2 3 4 5; do
        awk '/^RssAnon:/ { heap = $2 } /^memlock:/ { kernel += $2 / 1024 } /^pos:/ { descriptors++ }
            FILENAME ~ /maps$/ { mappings++ } END { print heap, int(kernel), descriptors, mappings }' \
            <(cat "/proc/$tracer/status" "/proc/$tracer"/fdinfo/* 2>/dev/null) "/proc/$tracer/maps"
        sleep 0.1
    done | sort -k3,3n -k4,4n | head -n 1
}

start --target-only -c 'sh rounds' watch.stp
declare -a heap kernel descriptors mappings
for quarter in 1 2 3 4; do
    sleep $((${SOAK_MINUTES:-20} * 15))
    read -r "heap[$quarter]" "kernel[$quarter]" "descriptors[$quarter]" "mappings[$quarter]" < <(holdings)
done
touch stop
finish
echo "# heap ${heap[*]} KB; kernel ${kernel[*]} KB; descriptors ${descriptors[*]}; mappings ${mappings[*]}"
echo "# $(<made) events; ${err##*: }"

like 'the run ends well, and loses nothing' "$status $err" '^0 .* 0 lost$'
is 'each event is printed, counted under its stack, and timed' \
    "$(awk '/^event/ { printed++ } /^(marked|returned)/ { sum[$1] += $2 }
        END { print printed, sum["marked"], sum["returned"] }' stdout)" "$(<made) $(<made) $(<made)"
ok 'the heap is flat' test $((heap[4] - heap[1])) -le 512
ok "so is the kernel's memory" test $((kernel[4] - kernel[1])) -le 64
ok 'so are the descriptors' test $((descriptors[4] - descriptors[1])) -le 0
ok 'and the mappings' test $((mappings[4] - mappings[1])) -le 4
done_testing

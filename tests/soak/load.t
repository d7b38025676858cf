#!/bin/bash
# Crowds of processes, threads, stacks, keys, mappings and files, from more tasks than there are CPUs. Under default
# settings every event is seen, with its whole stack, and nothing is said on stderr.
# shellcheck source=tests/lib/soak.sh
. "$(dirname "$0")/../lib/soak.sh"
workload pressure -fno-optimize-sibling-calls -o pressure
workload numbered_calls
workload stacks/crowds -fno-optimize-sibling-calls -o crowds
workload stacks/constructor -fno-optimize-sibling-calls -shared -fPIC -o 0.so
export COUNT WORKERS=8

# four COMMAND: a command that runs four of those at once.
four() { echo "sh -c '$1 & $1 & $1 & $1; wait'"; }

COUNT=2500
marks "$(four './crowds processes')"
is '10,000 short processes' "$chains$err" '10000 mark once main'
run --target-only -c "$(four './crowds processes')" -e 'global begun, called, ended
    probe process("./crowds").begin { begun[pid()]++ }
    probe process("./crowds").function("once") { called++ }
    probe process("./crowds").end { ended++ }
    probe end { foreach (process in begun) begun_count++; printdln(" ", begun_count, called, ended) }'
is 'user probes see each begin, call and end' "$out$err" '10004 10000 10004'

COUNT=200000 WORKERS=1000 marks './pressure threads'
is '1,000 threads' "$chains$err" '200000 mark repeat repeat_together'
COUNT=200000 WORKERS=1000 run --target-only -c './pressure threads' -e 'global entered, calls, threads, complete
    probe process.function("mark") { entered[tid()] = 1 }
    probe process.function("mark").return { calls[tid()] += entered[tid()]; delete entered[tid()] }
    probe end { foreach (thread in calls) { threads++; complete += calls[thread] == 200 } }
    probe end { print(threads, " ", complete) }'
is 'each with calls and returns of its own' "$out$err" '1000 1000'

COUNT=100000
run --target-only -c "$(four './crowds stacks')" -e 'global seen, all, complete
    probe syscall.getsid { seen[ubacktrace()] <<< 1 }
    probe end { foreach (s in seen) { all++; complete += @count(seen[s]) == 4 } print(all, " ", complete) }'
is '100,000 distinct stacks, each from four processes' "$out$err" '100000 100000'

keys() {
    run --target-only -c './numbered_calls 8 62500' -e "global seen, all, complete
        probe syscall.lseek { if (fd == -1) seen[$1] <<< offset }
        probe end { foreach ([a, b] in seen) { all++; complete += @count(seen[a, b]) == 1 } }
        probe end { print(all, \" \", complete) }"
}
keys 'whence, offset'
is '500,000 distinct numbers as keys' "$out$err" '500000 500000'
keys 'pid(), sprintf("/var/lib/service/objects/%d.data", offset)'
is '500,000 distinct strings as keys' "$out$err" '500000 500000'

"$STACKTAP" --target-only -c './numbered_calls 8 125000' -o lines 2>stderr \
    -e 'probe syscall.lseek { if (fd == -1) printf("%d %d %s\n", whence, offset, execname()) }'
is "1,000,000 printed lines, each process's in order" \
    "$(awk '$2 == seen[$1]++ { n++ } END { print n }' lines)$(<stderr)" 1000000

COUNT=200000 marks './pressure mappings'
is 'eight threads that keep changing their mappings' "$chains$err" '200000 mark remap'

for ((i = 1; i < 3000; i++)); do cp 0.so $i.so; done
ulimit -n 256
COUNT=9000 FILES=3000 marks './pressure libraries'
is '3,000 libraries and 256 descriptors' "$chains$err" '9000 mark early libc load in_processes libraries main'
is 'each is told from the others' "$(grep -c $'^\t3$' <<<"$out")" 3000
done_testing

#!/bin/bash
# Nothing is lost: updates from all CPUs, snapshots, the lock, hand-offs, and the counts of what cannot be kept.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
needs_root
workload numbered_calls
calls=${CALLS:-300000}
all=$((2 * calls))

# trace CALLS SCRIPT [OPTIONS...]: two processes make CALLS calls each, at the probe `call`.
trace() {
    run -v --target-only -c "$WORK/numbered_calls 2 $1" -e "probe call = syscall.lseek { n = offset } $2" "${@:3}"
}
counts() { tail -n 1 <<<"$err"; }

trace "$calls" 'global samples, counts, sampled, counted, skew
    function gather() {
        foreach (k in samples) sampled += @count(samples[k])
        foreach ([name, k] in counts) counted += counts[name, k]
        skew += sampled != counted
        delete samples; delete counts
    }
    probe call { samples[n % 100] <<< n; counts[execname(), n % 7]++ }
    probe timer.ms(5) { gather() }
    probe end { gather(); printdln(" ", sampled, counted, skew) }'
is 'a timer that sums and deletes sees each hit once, and whole' "$out" "$all $all 0"
is 'with no hand-off' "$(counts)" "stacktap: $all hits, 0 handed off, 0 lost"

trace "$calls" 'global s, n_, total
    probe call { s <<< n; n_++ }
    probe timer.ms(3) { total += n_; n_ = 0 }
    probe end { printdln(" ", total + n_, @count(s), @sum(s), @min(s), @max(s), @variance(s)) }'
is 'scalars are exact' "$out" \
    "$all $all $((calls * (calls - 1))) 0 $((calls - 1)) $(((calls * calls - 1) * calls / (6 * (all - 1))))"

trace $((calls * 5 / 6)) 'global a
    probe call { a[whence, n] <<< 1 }
    probe end { foreach ([p, i] in a) { keys++; hits += @count(a[p, i]) } printdln(" ", keys, hits) }'
is 'an array that is only added to has no size' "$out" "$((all * 5 / 6)) $((all * 5 / 6))"

trace "$calls" 'global total, a, tickets, seen
    probe call { total = total + 1; a[n % 3] = a[n % 3] + 1; seen[tickets++ % 1000]++ }
    probe end { printdln(" ", total, a[0] + a[1] + a[2], tickets, seen[0], seen[999]) }'
is 'read-then-write is serial' "$out" "$all $all $all $((all / 1000)) $((all / 1000))"

trace "$calls" 'global a, ticks, _before
    probe call { _before += a[1]++ }
    probe timer.ms(1) { for (i = 0; i < 100; i++) { a[1]++; ticks++ } }
    probe end { if (_before) println(a[1] - ticks) }'
is "a timer's addition to a kernel array is atomic" "$out" "$all"

trace "$calls" 'global seen, names, distinct, tickets, highest = -1, last, total, nameless, unequal
    function gather() {
        foreach (k in distinct) { nameless += names[k] == ""; sum += distinct[k] }
        foreach (k in seen) { hits += @count(seen[k]); keys++ }
        unequal += sum != keys || hits != tickets || (highest < 0) != !hits || (last == "none") != !hits
        total += hits
        delete seen; delete names; delete distinct; tickets = 0; highest = -1; last = "none"
    }
    probe begin { last = "none" }
    probe call {
        k = n % 50
        if (!(k in seen)) { names[k] = execname(); distinct[k]++ }
        seen[k] <<< ++tickets; last = execname()
        if (n > highest) highest = n
    }
    probe timer.ms(2), timer.ms(3) { gather() }
    probe end { gather(); printdln(" ", total, nameless, unequal) }'
is 'a timer that resets what the kernel reads and assigns sees each hit once, and whole' "$out $(counts)" \
    "$all 0 0 stacktap: $all hits, 0 handed off, 0 lost"

# The timer waits for more calls, so that it never takes out an element that a hit is just adding to.
trace "$calls" 'global a, tickets, made, _read, from_array, from_scalar
    function gather() {
        foreach (k in a) seen += a[k]
        drawn = tickets
        for (until = made + 3; made < until;)
            if (rounds++ > 100000) { return }
        from_array += seen; from_scalar += drawn; tickets = 0; delete a[1]; a[2] = 0
    }
    probe call { _read += a[1]++ + a[2]++ + tickets++ + made++ }
    probe timer.ms(1) { gather() }
    probe end { if (_read) printdln(" ", from_array + a[1] + a[2], from_scalar + tickets) }' -w
is 'one that resets only sometimes takes away just the additions that it saw' "$out" "$((2 * all)) $all"

trace "$calls" 'global latest, made
    probe call { latest = ++made }
    probe timer.ms(1) {
        if (!latest) next
        for (until = made + 3; made < until && rounds++ < 1000000;) { }
        latest = 0
    }'
like 'an assignment that such a timer overwrites is counted' "$err" 'lost [0-9]+ changes to globals'

trace 20000 'global s, ticks, _read
    probe call { s <<< 1; _read += @count(s) }
    probe timer.ms(1) { for (i = 0; i < 100; i++) { s <<< 1; ticks++ } }
    probe end { if (_read) println(@count(s) - ticks) }'
is "a timer's samples and the kernel's all count" "$out" 40000

# On an older kernel a hit that cannot get the lock is skipped whole, and counted.
trace "$calls" 'global total, made, samples
    probe call { made++; total = total + 1 }
    probe timer.profile.freq.hz(2000) { samples++; total = total + 1 }
    probe end { printdln(" ", total, made, samples) }'
read -r total made samples <<<"$out"
read -r _ hits _ _ _ _ lost _ <<<"$(counts)"
is 'read-then-write is serial when a timer interrupts it' "$total $hits" "$((made + samples)) $((made + samples))"
ok 'and each call is made or counted' test "$((made + lost))" -ge "$all" -a "$made" -le "$all" -a "$lost" -lt "$calls"

trace 1000 'global turn probe call { print(++turn, " "); if (turn >= 0) println(turn) }'
is "a hit's prints stay together, in the order of the lock" "$out" "$(seq 2000 | sed 's/.*/& &/')"

trace 20000 'global a, hits
    probe call { a[n % 2] <<< 1; if (++hits >= 50) { print("report "); foreach (k+ in a) print(k); exit() } }'
is 'a report that is handed off, and exits, prints once' "$out" 'report 01'

trace 2000 'global a, start, matched_up
    probe call { a[1]++; foreach (k in a) start[tid()] = n }
    probe syscall.lseek.return { matched_up += tid() in start; delete start[tid()] }
    probe end { println(matched_up) }'
is 'what a hand-off writes is seen by the next hit' "$out" 4000

trace 1 'global a function who(depth) { return depth ? who(depth - 1) : execname() }
    probe call { a[1]++;
        foreach (k in a) { try { println(user_long_error(n)) } catch (e) { println(who(2), " ", e) } } }'
is 'the rest of a handler still knows its event' "$out" $'numbered_calls read fault\nnumbered_calls read fault'

trace 1 'global a probe call { a[n]++; foreach (k in a) println(user_long_error(k)) }'
like 'a read that cannot be made ahead is refused' "$status $err" '^1 .*:1:[0-9]+: error: this needs the traced task'

trace 100 'global a[10] probe call { a[n] = a[n] + 1 }' --suppress-handler-errors
like 'overflows of a kernel array are counted' "$err" '180 .*errors'
trace 100 'global a[10] probe call { a[n]++ }'
like 'an added array overflows at its declared size' "$status $err" '^1 .*error: Array overflow'

trace 1 'global a[1000000000] probe call { a[n] = a[n] . kernel_string(n) }'
like 'an array that would take 600 GB is refused' "$status $err" '^1 .*:1:[0-9]+: error: .* past the limit.*MAXMEMORY'

trace 1 'probe call { s = sprintf("%100d", n); println(strlen(s . s)) }' -DMAXSTRINGLEN=128
like 'cut strings are counted' "$out $err" $'^127\n127 .*cut 2 strings at 127 bytes.*MAXSTRINGLEN'

# The reader is stopped while the calls are made, so the ring must fill.
mkfifo "$WORK/go" "$WORK/done"
start -s 1 --target-only -e 'probe syscall.lseek { if (fd == -1) printf("%d %100s\n", offset, execname()) }' \
    -c "sh -c 'read x <$WORK/go; $WORK/numbered_calls 2 30000; echo >$WORK/done'"
kill -STOP "$tracer"
echo >"$WORK/go"
read -r <"$WORK/done"
kill -CONT "$tracer"
# shellcheck disable=SC2119 # no signal
finish
lost=$(sed -n 's/^stacktap: lost \([0-9]*\) prints.*/\1/p' <<<"$err")
ok 'a full ring loses lines' test "${lost:-0}" -gt 0
is 'lines printed and lines lost add up' "$(($(wc -l <"$WORK/stdout") + ${lost:-0}))" 60000

# Nobody reads the timer's output until the calls have been made. Their keys take three times the ring.
"$STACKTAP" --target-only -c "sh -c 'read x <$WORK/go; $WORK/numbered_calls 2 $((calls / 2)); echo >$WORK/done'" -e '
    global a, ticks
    probe syscall.lseek { if (fd == -1) a["a key of about the length of a long path to a file", whence, offset]++ }
    probe timer.ms(1) { if (!ticks++) for (i = 0; i < 100; i++) printf("%9999d\n", i) }
    probe end { foreach ([s, p, n] in a) keys++; println(keys) }' 2>"$WORK/stderr" | {
    read -r && echo >"$WORK/go" && read -r <"$WORK/done"
    tail -n 1
} >"$WORK/stdout"
collect
is 'new keys are kept while the interpreter is held up' "$out$err" "$calls"

{
    echo 'probe syscall.exit_group { x = pid() - target(); s = "a"'
    for ((i = 0; i < 700; i++)); do echo "if (x % 7 != $((i % 7))) x += 3 else s = substr(s . \"$i\", 1, 9);"; done
    echo 'for (i = 0; i < 3; i++) x++; printdln(" ", x, s) }'
} >"$WORK/long.stp"
run --target-only -c true "$WORK/long.stp"
in_kernel=$out
sed -i 's/syscall.exit_group { x = pid() - target()/oneshot { x = target()/' "$WORK/long.stp"
run "$WORK/long.stp"
ok 'a handler longer than a jump can span gives the same result' test -n "$out" -a "$out" = "$in_kernel"

{
    echo 'probe syscall.exit_group { p = pid()'
    for ((i = 0; i < 40; i++)); do echo "x *= 2; if (p * $((2 * i + 1)) % 1009 > 2000) x++;"; done
    echo 'if (x == 12345) println("wrong") else println("right") }'
} >"$WORK/paths.stp"
run --target-only -c true "$WORK/paths.stp"
is 'so does one with more paths than the verifier can follow' "$out" right
done_testing

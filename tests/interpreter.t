#!/bin/bash
# The interpreter's errors, limits and output, and the library functions whose results depend on the moment.
# shellcheck disable=SC2016 # a $ in single quotes is the script's
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

# begin BODY [OPTION...]: runs the body once, with the globals that it may use.
begin() { run -w "${@:2}" -e "global a, s probe begin { $1 } probe begin(1) { exit() }"; }

run -e 'probe begin {
  x = stringat("a", 5); println(x) }'
like "an error in the library is shown at the script's line" "$err" ':2:7: error: string position out of range.*\^'
is "and ends the run with status 1" "$status" 1
begin 'println(kernel_long(4096))'
like "a read fault names its address" "$err" 'read fault at address 0x1000'
begin 'error("once")' --suppress-handler-errors
is "a suppressed error leaves the status alone" "$status/$err" 0/
run -e 'probe begin { for (i = 0; i < 3; i++) warn("again"); warn("other"); exit() }'
is "a warning is shown once" "$err" $'WARNING: again\nWARNING: other'
run -e 'probe begin { try { abort() } catch { println("caught") } println("after") } probe end { println("end") }'
is "abort leaves the handler, and is no error" "$status/$out" 0/end

begin 'try { while (1) n++ } catch (e) { println(e, " ", n) }' -DMAXACTION=100
is "user space gets ten times MAXACTION" "$out" "MAXACTION exceeded 1000"
recursion='function down(n) { return n ? 1 + down(n - 1) : 0 } probe begin { println(down($1)); exit() }'
run -DMAXNESTING=10 -e "$recursion" 9
is "recursion may be as deep as MAXNESTING" "$out" 9
run -DMAXNESTING=10 -e "$recursion" 10
like "and no deeper" "$err" 'MAXNESTING exceeded.*-D MAXNESTING'
run -DMAXNESTING=4096 -e "$recursion" 4000
is "MAXNESTING can be raised" "$out" 4000
begin 'x = "x"; try { while (1) x .= x } catch { println("caught") }'
like "a string has a limit" "$out/$err" '^/.*:1:[0-9]+: error: a string is longer than the limit of 64 MB'
begin 'while (1) a[n++] = sprint(n)' -DMAXMEMORY=4096
like "arrays have a limit" "$err" ':1:[0-9]+: error: .* need more than 4 MB'
run -DMAXMEMORY=4096 -e 'function hold(x) { return hold(substr(x, 1, strlen(x))) + strlen(x) }
    probe begin { println(hold(sprintf("%60000s%60000s%60000s%60000s", "", "", "", ""))) }'
like "and so have the strings in calls" "$err" 'need more than 4 MB'

begin 'while (1) a[n++] = n' -DMAXMEMORY=100
like "a small limit is given exactly" "$err" 'need more than 100 KB'
doubling='function f0() { return n++ }'
for i in {1..60}; do doubling+=" function f$i() { return f$((i - 1))() + f$((i - 1))() }"; done
run -e "global n $doubling probe begin { try { println(f60()) } catch { } }"
like "calls that double have a limit" "$err" ':1:[0-9]+: error: .*limit of 10000000 times without a loop'

# Changes to a large array are made in batches, which no reader may notice.
large() { run -e "global a$1 probe oneshot { for (i = 0; i < 40001; i++) { $2 } $3 }"; }
large '' 'a[i] = 1; a[i] = i; a[i] += 2; a[i % 7]++' 'println(a[40000], " ", a[3], " ", 40000 in a)'
is "a large array's changes keep their order" "$out" "40002 5719 1"
large '' 'k = sprint(i); a[k] = k; k .= "!"; a[k] .= k' 'delete a["40000"]
    foreach (k in a) n++; println(n, a["40000!"])'
is "and their strings" "$out" '8000140000!'
large '' 'a[i] <<< i; a[i] <<< 1' 'foreach (k in a @sum- limit 1) println(k, " ", @count(a[k]))'
is "and their samples" "$out" "40000 2"
large '%[40000]' 'a[i] = 1' 'println(0 in a, 1 in a, 40000 in a); a[-1] = 1; delete a; println(-1 in a)'
is "a large array wraps" "$out" $'011\n0'
large '[40000]' 'try { a[i] = 1 } catch { println(i) }' 'delete a'
is "and overflows at its declared size" "$out" 40000

# Each of these would copy terabytes if appending were not done in place.
pad='"0123456789012345678901234567890123456789"'
for step in "x .= $pad" "x = x . $pad . \"\"" "s .= $pad" "a[1] .= $pad" \
    "s = s . sprint(i % 1) . substr($pad, 1, 99)"; do
    begin "for (i = 0; i < 400000; i++) { $step; n = strlen(x) } println(n + strlen(s) + strlen(a[1]))"
    is "appending is linear: $step" "$out" 16000000
done
begin 'for (i = 0; i < 200000; i++) x .= "word "
       for (t = tokenize(x, " "); t != ""; t = tokenize("", " ")) n += t == "word"; println(n)'
is "tokenize is linear" "$out" 200000
begin 'for (i = 0; i < 300000; i++) a[i * 7919 % 300007] = i; foreach (k in a- limit 2) print(k, " ")'
is "a large array sorts" "$out" "$((299999 * 7919 % 300007)) $((299998 * 7919 % 300007)) "

"$STACKTAP" -e 'probe begin { while (1) println("line") }' 2>"$WORK/stderr" >/dev/full
like "a full disk ends the run" "$?/$(<"$WORK/stderr")" '^1/.*No space left'
unlike "and its handler" "$(<"$WORK/stderr")" MAXACTION
begin 'println("first"); switch_file(); println("second")' -o "$WORK/log"
is "switch_file starts another file" "$(<"$WORK/log")/$(<"$WORK/log.1")" first/second

on_terminal() {
    python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' "$STACKTAP" -e "probe begin { $1 exit() }" </dev/null | cat -v
}
foreign='for (i = 0; i < 1; i++) x = sprintf("%c[31m%c]0;t%c%c%c%c", 27 + i, 27 + i, 7 + i, 13 + i, 194 + i, 155 + i);'
is "computed text does not drive a terminal" "$(on_terminal "$foreign"' printf("\033[1m%s€", x);')" \
    '^[[1m\033[31m\033]0;t\007\015\302\233M-bM-^BM-,'
is "but may set colours if the script's own strings do" "$(on_terminal "$foreign"' print(x . "\033[0m");')" \
    '^[[31m\033]0;t\007\015\302\233^[[0m'
begin "$foreign print(x)"
is "a pipe gets the bytes as they are" "$out" $'\e[31m\e]0;t\a\r\xc2\x9b'

begin 'println("before"); system("printf %s " . shell_quoted("$(echo no) \047;`x`"))'
is "system runs a command, and shell_quoted keeps text as text" "$out" $'before\n$(echo no) \';`x`'
begin 'println(msecs_to_string(-61500), " ", nsecs_to_string(-1 << 63))'
is "a negative duration has one sign" "$out" "-1m1.500s -153722867m16.854775808s"
TZ=EST5EDT,M3.2.0,M11.1.0 begin 'println(tz_ctime(0), "|", tz_ctime(15552000))'
is "tz_ctime knows summer time" "$out" "Wed Dec 31 19:00:00 1969 EST|Mon Jun 29 20:00:00 1970 EDT"
TZ=XYZ-2 begin 'println(tz_name(), " ", tz_gmtoff())'
is "the time zone" "$out" "XYZ -7200"

before=$(date +%s)
begin 'printdln(" ", gettimeofday_s(), gettimeofday_ms() / 1000, gettimeofday_us() / 1000000,
       gettimeofday_ns() / 1000000000)'
for seconds in $out; do ok "the time of day" test "$before" -le "$seconds" -a "$seconds" -le "$(date +%s)"; done
begin 'before = gettimeofday_s(); now = ctime()
       for (t = before; t <= gettimeofday_s(); t++) n += ctime(t) == now; print(n)'
is "ctime() is now" "$out" 1
monotonic() { python3 -c 'import time; print(int(time.monotonic()))'; }
before=$(monotonic)
begin 'g = 1000000000; printdln(" ", ktime_get_ns() / g, local_clock_ns() / g, cpu_clock_ns(0) / g,
       local_clock_us() / 1000000, cpu_clock_us(0) / 1000000, qs_time() / 1000000, local_clock_ms() / 1000,
       cpu_clock_ms(0) / 1000, local_clock_s(), cpu_clock_s(0), jiffies() / HZ())'
after=$(monotonic) inside=0
for seconds in $out; do inside=$((inside + (before - 1 <= seconds && seconds <= after))); done
is "the monotonic clocks" "$inside" 11
begin 'print(HZ())'
like "HZ" "$out" '^(100|250|300|1000)$'
begin 'for (i = 0; i < 2000; i++) a[randint(5)]++; foreach (k+ in a) print(k, a[k] > 250, " ")'
is "randint covers its range" "$out" "01 11 21 31 41 "
begin 'println(thread_indent(1), "a"); println(thread_indent(2), "b"); println(thread_indent(-2), "c")'
like "thread_indent" "$out" $'^     0 stacktap\\([0-9]+\\):a\n *[0-9]+ [^:]*:  b\n[^:]*:  c$'

spin='function spin(us) { for (t = local_clock_us(); local_clock_us() <= t + us;) ; }'
run -e "$spin"' probe begin {
    began = ktime_get_ns(); start_stopwatch("w"); spin(2000); stop_stopwatch("w"); most = ktime_get_ns() - began
    t = read_stopwatch_ns("w"); spin(100)
    println(t >= 2000000, t <= most, read_stopwatch_us("w") == t / 1000, read_stopwatch_ms("w") == t / 1000000,
            read_stopwatch_s("w") == t / 1000000000)
    start_stopwatch("w"); spin(100); println(read_stopwatch_ns("w") >= t + 100000)
    delete_stopwatch("w"); println(read_stopwatch_ns("w")); exit() }'
is "stopwatches" "$out" $'11111\n1\n0'
run -e "$spin"' probe begin {
    qs_wait("q"); qs_wait("q"); qs_wait("q"); qs_run("q"); qsq_start("q"); spin(1000)
    printdln(" ", qsq_utilization("q", 100), qsq_blocked("q", 100), qsq_wait_queue_length("q", 100),
             qsq_throughput("q", 1))
    qs_done("q"); ran = qsq_service_time("q", 1)
    println(ran >= 1000, qsq_wait_time("q", 1) >= 3 * ran, qsq_throughput("q", 1 << 40) > 0)
    qsq_print("q"); exit() }'
like "queue statistics" "$out" \
    $'^100 100 200 0\n111\nq: [0-9.]+ ops/s, 2.000 qlen, [0-9]+ await, [0-9]+ svctm, 100% wait'
done_testing

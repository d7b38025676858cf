#!/bin/bash
# Return probes count exactly, and never harm a program, however its functions end.
# shellcheck disable=SC2016 # the scripts have their own $
. "$(dirname "$0")/lib/tap.sh"
. "$TESTS/lib/user_probes.sh"
needs_root

workload user_returns -g
workload user_returns -g -DCOROUTINES -o "$WORK/coroutines"
g++ -g -O2 -o "$WORK/exceptions" "$TESTS/workloads/user_exceptions.cc"
GOCACHE=$WORK/go-cache go build -o "$WORK/goroutines" "$TESTS/workloads/user_goroutines.go"

count_all='
global calls, returns
probe process.function("*@user_*").call { calls[ppfunc()]++ }
probe process.function("*@user_*").return { returns[ppfunc()]++ }
probe end { foreach (name+ in calls) printf("%s %d %d, ", name, calls[name], returns[name]) }'

run -c "$WORK/user_returns" -e "$count_all"
is "recursion, switches, tail calls and longjmp" "$out$err" \
    $'survived\nchooses 6 6, deep 100 100, empty 1 1, jumps 6 3, last 1 1, main 1 1, tail 1 1, whence 1 1, '

run -c "$WORK/user_returns" -e '
global right
probe process.function("deep").return, process.function("jumps").return { right += $return == @entry(int_arg(1)) }
probe process.function("tail").return, process.function("last").return { println(ppfunc(), " ", $value, " ", $return) }
probe process.function("empty") { println("in") }
probe process.function("empty").return { println("out") }
probe end { println(right) }'
is "each return meets its own entry" "${out/survived$'\n'/}" $'last 20 21\ntail 10 21\nin\nout\n103'

run -c "$WORK/user_returns" -e '
probe process.function("empty") { println(usymname(ustack(0)), " ", usymname(ustack(1))) }
probe process.function("deep").return { if ($levels == 99) println(ppfunc(), " to ", usymname(uaddr())) }
probe process.function("tail").return { println(ppfunc(), " to ", usymname(uaddr())) }'
is "the caller is right on entry, and on either kind of return" "${out/survived$'\n'/}" \
    $'deep to main\ntail to main\nempty main'

for function in vector exchange padded; do
    run -c "$WORK/user_returns" -e "probe process.function(\"$function\") { println(1) }"
    like "what kernels misread or refuse is an error: $function" "$status $err" '^1 .*cannot safely probe'
done

run -c "$WORK/coroutines" -e "$count_all"
like "coroutines survive" "$status $out" '^0 survived.*yields 10 '

# survives NAME POINT FLAGS...: with return probes at all the point's functions, of which some must return.
survives() {
    workload user_hazards -g -pthread "${@:3}"
    run -c "$WORK/user_hazards" -e "global n probe $2.function(\"*\").return { n++ } probe end { println(n > 0) }"
    is "$1" "$status $out" $'0 survived\n1'
}
survives "a tail call to what looks at its caller" process -DCALLER
survives "and one that skips the PLT" process -DCALLER -fno-plt
survives "a stack switch that is written by hand" process -DSWITCH
survives "a handler on a signal stack" process -DSIGNAL_STACK
run -c "$WORK/user_hazards" -e 'probe process.function("last").return { }
    probe process.function("raises").return { println($return > 0) }' -w
is "beside it, what no handler can call keeps its result" "$status $(sort <<<"$out")" $'0 1\nsurvived'
workload user_hazards -g -DLIBRARY -shared -fPIC -o "$WORK/librelay.so"
g++ -O2 -shared -fPIC -o "$WORK/libthrower.so" "$TESTS/workloads/user_thrower.cc"
survives "another library's exception" 'process.library("librelay.so").function("relay").return, process' \
    -DTHROWN "$WORK/librelay.so" "$WORK/libthrower.so"
start -e "probe process(\"$WORK/librelay.so\").function(\"relay\").return { println(1) }"
is "and so in a library whose users are not known" "$("$WORK/user_hazards" 2>&1)" survived
finish INT

run -l "process(\"$WORK/coroutines\").function(\"{last,undecodable}\").return"
like "a wildcard says what it leaves out" "$out $err" '"last@.* left out the returns of 1 function in'

check_lost_returns
run -c "$WORK/user_returns descend" -e 'global n
    probe process.function("descends").return { n += $return == $levels + 1 }
    probe end { println(n) }'
like "and the others keep their own parameters" "$out $err" '^64 stacktap: lost 37 returns'

run -c "$WORK/exceptions" -e "$count_all"
is "exceptions survive" "$status $out$err" $'0 caught 3\nmain 1 1, shop::Cart::add 7 4, shop::forward 6 6, '

run -c "$WORK/exceptions" -e '
probe process.function("Cart::add(int)").return { printf("%d:%d:%d ", $amount, $return, $this->price) }
probe process.function("shop::Cart::add(shop::Item const&)") { printf("%d:%d ", $item->price, @var("shop::opened")) }'
like "overloads, base classes, references and namespaces" "$out" '0:0:30 2:2:30 4:6:30 30:12 '

run -p2 -e "probe process(\"$WORK/exceptions\").function(\"forward\").return { println(\$return) }"
like "a result that only a trampoline could give is refused" "$err" 'cannot be had safely'

run -c "$WORK/exceptions" -e 'probe process.function("forward").return { println(returnval()) }'
like "and returnval() does not make one up" "$err" 'cannot be had safely'

strip -g "$WORK/exceptions"
run -l "process(\"$WORK/exceptions\").function(\"add\")"
like "C++ names work from symbols alone" "$out" 'function\("shop::Cart::add"\)'

run -c "$WORK/goroutines" -e '
global calls, right
probe process.function("main.descend") { calls++ }
probe process.function("main.descend").return { right += $return == $levels }
probe end { println(calls, " ", right) }'
is "Go's moving stacks survive" "$status $out $err" '0 400 400 total 396'
done_testing

#!/bin/bash
# User memory that is not mapped yet is paged in, where the hook may sleep.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
needs_root
workload untouched_text -g

run -c "$WORK/untouched_text" -e 'probe process.function("greet") {
    println(user_string(pointer_arg(1)))
    try { println(user_string(8)) } catch (e) { println(e) } }'
is 'a user probe reads an untouched page, and still fails where there is none' "$out" $'/no/such/greeting\nread fault'

run --target-only -c "$WORK/untouched_text" -e 'probe syscall.access { if (mode == 0) println(pathname) }'
like 'a system call shows the text, or on older kernels its address' "$out" '^("/no/such/greeting"|0x[0-9a-f]+)$'
done_testing

#!/bin/bash
# The README's script, system-wide and unchanged, names a program that has exited.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

workload spin_in_call -fomit-frame-pointer
run -v "$TESTS/../docs/demo/profile.stp" -d /lib/x86_64-linux-gnu/libc.so.6 -c "$WORK/spin_in_call 300"
is 'it succeeds' "$status" 0
like 'the frames are named down to main' "$out" $' : spin\\+[^\n]*\n[^\n]* : call_spin\\+[^\n]*\n[^\n]* : main\\+'
like 'nothing is lost' "$err" ' hits, 0 handed off, 0 lost'
done_testing

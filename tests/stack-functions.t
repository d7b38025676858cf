#!/bin/bash
# The library's functions for stacks and addresses, and the format of each.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
needs_root
workload names_calls -g
app=$WORK/names_calls source=$TESTS/workloads/names_calls.c hex='0x[0-9a-f]+' nl=$'\n'

calls=(
    'print_ubacktrace()' 'print_ubacktrace_fileline()' 'print_ubacktrace_brief()' 'print(sprint_ubacktrace())'
    'print(ubacktrace())' 'print_ustack(ubacktrace())' 'print_stack(ubacktrace())' 'print_usyms(ubacktrace())'
    'print(usymname(uaddr()))' 'print(usymdata(uaddr()))' 'print(umodname(uaddr()))' 'print(usymfile(uaddr()))'
    'print(usymline(uaddr()))' 'print(usymfileline(uaddr()))' 'print(usymname(ustack(1)))' 'print(ustack(9999))'
    'print(usymname(1), usymdata(1), symname(1), umodname(1))' 'print_ustack("")'
    'print_backtrace()' 'print(sprint_backtrace())' 'print(backtrace())' 'print(callers(2))'
    'print(symdata(stack(1)))' 'print(modname(stack(1)))' 'print(caller())' 'printf("%#x", caller_addr())'
    'print_syms(backtrace())' 'print(sprint_syms(backtrace()))' 'print(sprint_usyms(ubacktrace()))'
    'print_stack_fileline(ubacktrace())' 'print_backtrace_fileline()' 'print(symfile(1), symline(2))'
)
run --target-only -c "$app" -e "global pc, text
    probe syscall.getppid { pc = uaddr() }
    probe syscall.getppid { $(printf '%s print("|")\n' "${calls[@]}") text = sprintf(\"%x %x\", ustack(1), ustack(2)) }
    probe end { print(usymname(pc), \"|\") print_usyms(text) print(\"|\") }"
is 'there is nothing to say at exit' "$status:$err" 0:
mapfile -d '|' -t answers <<<"$out"
declare -A got
for i in "${!calls[@]}"; do got[${calls[i]}]=${answers[i]-}; done
gives() { like "$1" "${got[$1]}" "$2"; }

gives 'print_ubacktrace()' \
    "^ $hex : ask_kernel \(inlined\) \[$app\]$nl $hex : leaf\+$hex/$hex \[$app\]$nl $hex : middle\+"
gives 'print_ubacktrace_fileline()' \
    "^ $hex : ask_kernel \(inlined\) at $source:7 \[$app\]$nl\
 $hex : leaf\+$hex/$hex at $source:12 .*middle\+[^$nl]*:18 "
gives 'print_ubacktrace_brief()' "^ask_kernel \(inlined\)${nl}leaf\+$hex${nl}middle\+$hex${nl}main\+"
gives 'print(sprint_ubacktrace())' "${nl}leaf\+$hex \[names_calls\]${nl}middle\+$hex \[names_calls\]$nl"
gives 'print(ubacktrace())' "^($hex ){4,}$"
for call in 'print_ustack(ubacktrace())' 'print_stack(ubacktrace())' 'print_usyms(ubacktrace())'; do
    is "$call" "${got[$call]}" "${got['print_ubacktrace()']}"
done
gives 'print(usymname(uaddr()))' '^leaf$'
gives 'print(usymdata(uaddr()))' "^leaf\+$hex/$hex \[$app\]$"
gives 'print(umodname(uaddr()))' "^$app$"
gives 'print(usymfile(uaddr()))' "^$source$"
gives 'print(usymline(uaddr()))' '^7$'
gives 'print(usymfileline(uaddr()))' "^$source:7$"
gives 'print(usymname(ustack(1)))' '^middle$'
gives 'print(ustack(9999))' '^0$'
gives 'print(usymname(1), usymdata(1), symname(1), umodname(1))' '^0x10x10x1<unknown>$'
gives 'print_ustack("")' '^$'

gives 'print_backtrace()' \
    "^( $hex : [a-z_]*syscall[a-z_0-9.]*\+$hex/$hex \[kernel\]$nl)+ $hex : entry_SYSCALL_64[a-z_]*\+"
gives 'print(sprint_backtrace())' "(^|$nl)do_syscall_64\+$hex \[kernel\]$nl"
read -r first second _ <<<"${got['print(backtrace())']}"
gives 'print(callers(2))' "^$first $second$"
gives 'print(symdata(stack(1)))' "^[A-Za-z_0-9.]+\+$hex/$hex \[kernel\]$"
gives 'print(modname(stack(1)))' '^kernel$'
gives 'print(caller())' "^[A-Za-z_0-9.]+ $second$"
gives 'printf("%#x", caller_addr())' "^$second$"
same() { is "$1" "${got[$1]}" "${got[$2]}"; }
same 'print_syms(backtrace())' 'print_backtrace()'
same 'print(sprint_syms(backtrace()))' 'print_backtrace()'
same 'print(sprint_usyms(ubacktrace()))' 'print_ubacktrace()'
same 'print_stack_fileline(ubacktrace())' 'print_ubacktrace_fileline()'
gives 'print_backtrace_fileline()' " : do_syscall_64\+$hex/$hex (at [^ ]+ )?\[kernel\]"
gives 'print(symfile(1), symline(2))' '^0x10x2$'

is 'an address kept as a number is named after the process has gone' "${answers[-3]}" leaf
like 'and so is a list of addresses' "${answers[-2]}" "^ $hex : middle\+[^$nl]*$nl $hex : main\+[^$nl]*$nl$"
done_testing

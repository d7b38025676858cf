#!/bin/bash
# What the compiler says about a script that is wrong.
# shellcheck disable=SC1111 # the typographic quotes are meant
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

# SystemTap refuses each of these too. NAME.err is the whole message.
cd "$TESTS/rejected" || exit
for script in *.stp; do
    run "$script"
    is "$script: status and output" "$status:$out" 1:
    ok "$script: message" diff -au "${script%.stp}.err" "$WORK/stderr"
done

# refuses SCRIPT PATTERN [OPTIONS...]
refuses() {
    run -p2 "${@:3}" -e "$1"
    like "${1//[$'\n\e#']/ }" "$status $err" "^1 .*$2"
}

# Syntax.
refuses 'probe begin { printf(“hi\n”) }' ":1:22: error: '“' is a typographic quote"
is 'and what it quotes draws no more errors' "$(grep -c error: <<<"$err")" 1
refuses 'probe begin { println("hi”) }' ":1:23: error: this string is not closed: '”' is a typographic quote"
refuses 'probe begin { x = 1 – 2 }' ":1:21: error: '–' is a typographic dash"
refuses $'probe begin { print\xe2\x80\x8bln(1) }' ':1:20: error: the invisible character U\+200B'
printf 'probe begin { println(\x93hi\x94) }' >"$WORK/windows.stp"
run "$WORK/windows.stp"
like "Windows-1252's quotes are named" "$err" ':1:23: error: the byte 0x93 is a typographic quote'
refuses "probe begin { println('hi') }" ':1:23: error: strings are written in double quotes'
refuses 'probe begin { x = "é" + ; }' ":1:25: error: expected an expression, but found ';'"
refuses 'probe begin { x = 1.5 }' '1.5 is not an integer'
refuses 'probe begin { x = 18446744073709551616 }' 'is not a 64-bit integer'
refuses 'probe begin { x = 08 }' 'is not a 64-bit integer'
refuses 'probe begin { /* open' ':1:15: error: this comment is never closed'
refuses $'probe begin { if (1) {\nprobe end { }' \
    ":2:1: error: expected a statement.*:1:22: note: this '\\{' is still open"
refuses $'probe begin {\n x = (1\n y = *\n}\nfunction f(a b) { }' ':3:2: error.*:5:14: error'
refuses 'function f:int() { } probe begin { }' "the types are 'long' and 'string'"
refuses '' 'the script has no probe'
refuses $'probe begin { \e[2J }' "terminal's escape code"
unlike 'a script cannot drive the terminal through a message' "$err" $'\e'
printf '\xff\xfep\0\0\xd8r\0' >"$WORK/wide.stp"
run "$WORK/wide.stp"
like 'broken UTF-16 is named' "$status $err" '^1 .*wide.stp as UTF-16'
printf '\xef\xbb\xbfprobe begin { f() }\r\n' >"$WORK/marked.stp"
run "$WORK/marked.stp"
like 'a byte order mark takes no column' "$err" $':1:15: error.*\\| probe begin \\{ f\\(\\) \\}\n +\\| {15}\\^\n?'

# The preprocessor.
refuses '@define a(x) %( @x %) probe begin { println(@a(1, 2)) }' \
    "takes 1 argument, but is given 2.*note: it is defined here"
refuses '@define a %( 1 %) @define a %( 2 %)' "'@a' is already defined"
refuses '%( 1 == "a" %? %)' 'compares two numbers or two strings'
refuses 'probe begin { %( 1 == 1 %? println(1) }' "'%\\(' is never closed"
if ((EUID == 0)) && [[ ! ${SANITIZED-} ]]; then
    hidden=$(unshare --mount sh -c 'mount -t tmpfs none /proc && mount -t tmpfs none /boot && exec "$@" 2>&1' - \
        "$STACKTAP" -p1 -e '%( CONFIG_BPF == "y" %? %)')
    like "a kernel's configuration is not guessed in silence" "$hidden" ':1:4: warning: neither /proc/config.gz'
fi

# Names.
refuses 'global s probe begin { s[ubacktrce()] <<< 1 }' "unknown function 'ubacktrce'.*did you mean 'ubacktrace'"
refuses 'probe begin { prinft("a") }' "did you mean 'printf'"
refuses 'global s probe begin { s <<< 1; println(@cuont(s)) }' "did you mean '@count'"
refuses 'global counts probe begin { count[1] = 1 }' "did you mean 'counts'"
refuses 'probe timr.s(1) { }' "did you mean 'timer.s\\(1\\)'"
refuses 'probe my.alias = begin { } probe my.alais { }' "did you mean 'my.alias'"
refuses 'probe a = b { } probe b = a { } probe a { }' 'defined by itself'
refuses 'probe no.such ? { }' 'none of the .* probe points matches'
refuses 'global a global a probe begin { }' ":1:17: error: 'a' is declared twice.*:1:8: note"
refuses 'function f(a, a) { } probe begin { f(1, 2) }' "already a parameter named 'a'"
refuses 'global a function f(a) { a[1] = 2 } probe begin { f(1) }' "parameter 'a' hides the global"
refuses 'probe begin { substr("a") }' "'substr' does not take 1 argument"
refuses 'probe begin { one(); two() } probe end { three() }' "'one'.*'two'.*'three'"

# Types: both places of a conflict.
refuses 'global g probe begin { g = 1 } probe end { g = "a" }' ':1:48: error: type mismatch.*:1:28: note'
refuses 'function f(a) { return a + 1 } probe begin { f("x") }' ":1:48: error: .*parameter 'a' is a long.*:1:24: note"
refuses 'function f(a) { if (a) return 1; return "b" } probe begin { f(1) }' "the result of 'f' is a long"
refuses 'global a probe begin { a[1] = 1; a["k"] = 2 }' "that key of 'a' is a long"
refuses 'probe begin { println(1 == "a") }' 'the other side is a long'
refuses 'probe begin { println(1 ? 2 : "a") }' 'the other choice is a long'
refuses 'function f() { } probe begin { x = f() }' "'f' gives no value"
refuses 'probe begin { println(x) }' 'nothing says whether this is a long or a string'
refuses 'global a probe begin { a[1] = 1; a = 2 }' 'used here as a scalar.*but here as an array with 1 key'
refuses 'global a[5] probe begin { a = 2 }' 'is an array, so it needs keys'
refuses 'global a probe begin { a[1,2,3,4,5,6,7,8,9,10] = 1 }' 'at most 9 keys'
refuses 'global a probe begin { a[1] <<< 1; foreach (v = k in a) println(v) }' 'used here as a plain value'
refuses 'global h probe begin { print(@hist_log(h)); print(@hist_linear(h, 0, 9, 1)) }' 'only one kind of histogram'

# Statements and expressions out of place.
refuses 'probe begin { break }' "'break' is not inside a loop"
refuses 'probe begin { return 1 }' "'return' is for functions"
refuses 'probe begin { 1 = 2 }' 'must be a variable or an element'
refuses 'global a probe begin { a[*] = 1 }' 'only in delete, foreach'
refuses 'global a probe begin { a[1, 2] = 1; foreach ([i+, j-] in a) next }' 'sort by only one thing'
refuses 'global a function f() { g() } function g() { a[1] = 2 } probe begin { foreach (k in a) f() }' \
    "this call changes 'a' inside a foreach"
refuses 'probe begin if (local) { }' "a variable in a probe's condition"
refuses 'global c probe begin if (c++) { }' 'condition cannot change a variable'
refuses 'probe begin if (pid()) { }' 'condition cannot call a function'
refuses 'function f(n) { if (n) return; return 1 } probe begin { f(1) }' "'return' needs a value"
refuses 'probe begin { p = "a"; println("a" =~ p) }' 'must be a string literal'

# $variables.
# shellcheck disable=SC2016 # these are the script's
{
    refuses 'probe syscall.read { $fd = 1 }' 'cannot change the traced program'
    refuses 'probe syscall.read { println($nothing) }' ':1:30: error: .*\$nothing'
    refuses 'probe syscall.read { println(@entry($fd)) }' 'only in a .return probe'
    refuses 'function f() { return $fd } probe syscall.read { f() }' 'belongs to a probe'
    refuses 'probe begin { p = 1; println(p->member) }' 'C type of this is not known'
    list='&@cast(8, "list_head", "kernel")' other='&@cast(8, "hlist_node", "kernel")'
    refuses "probe begin { if (pid()) p = $list else p = $other; println(&p->next) }" 'C type of this is not known'
    refuses "probe begin { println(&(pid() ? $list : $other)->next) }" 'C type of this is not known'
    refuses "function f() { if (pid()) return $list; return $other } probe begin { println(&f()->next) }" \
        'C type of this is not known'
    run -e "probe oneshot { p = $list; if (pid()) { p = $other; println(&p->pprev) } }"
    is 'a variable has the C type that it was last given' "$status $out" '0 16'
    run --skip-badvars -e 'probe oneshot { println($nothing + 1) }'
    is '--skip-badvars makes a missing variable 0' "$status $out" '0 1'
}

# Warnings.
typo='global total probe oneshot { total = 1; println(total + totl) }'
run -e "$typo"
like 'a variable that is never assigned' "$status $out $err" "^0 1 .*warning: 'totl' is never assigned.*mean 'total'"
run -w -e "$typo"
is '-w hides warnings' "$status $out $err" '0 1 '
refuses "$typo" "error: 'totl' is never assigned" -W
refuses 'probe begin { size = 1; szie = size }' "'szie' is never read.*did you mean 'size'" -W
refuses 'global idle probe begin { }' "'idle' is never used" -W
refuses 'function idle() { } probe begin { }' "'idle' is never called" -W
run -e 'function idle() { prinft("a"); substr("a"); seen[1]++; println(pid()) } probe oneshot { print("ran") }'
like 'names are checked in a function that nothing calls, and the script runs' "$status $out $err" \
    "^0 ran .*:1:19: warning: unknown function 'prinft'.*'printf'.*not take 1 argument.*'seen' is not declared global"
is 'and no sound name draws a warning there' "$(grep -c warning: <<<"$err")" 4
run -W -e 'global a, n function f(spare) { } function g() { n++ } probe no.such ? { g() }
    probe oneshot { a[1, 2] = 3; foreach ([i, j] in a) f(i); _ignored = 1; println(n) }'
is 'what may be meant draws no warning' "$status $out$err" '0 0'
refuses 'probe begin { x = 1; x == 2 }' 'comparison is not used' -W
refuses 'probe begin { x = printf("a") }' "'sprintf' gives the text" -W
refuses 'function f() { } function f() { } probe begin { f() }' 'is never reached' -W

# -G.
settings='global n = 1, s = "a", u probe oneshot { println(n, s, u) }'
run -G n=-0x10 -G s=12 -G u=text -e "$settings"
is '-G goes by the type of each global' "$status $out $err" '0 -1612text '
refuses "$settings" "'n' is a long, and that is not a number" -G n=ten
refuses "$settings" "no global named 'missing'" -G missing=1

# -I.
library="$WORK/my [library]"
mkdir "$library"
echo '@define double(x) %( (2 * (@x)) %)' >"$library/macros.stpm"
echo 'function {' >"$library/broken.stp"
echo 'probe begin { println("unused") } function unused() %{ C %}' >"$library/unused.stp"
cat >"$library/tools.stp" <<'STP'
private state = 5
private function helper() { return @double(state) }
  function tool() { return helper() }
probe begin(-1) { state++ }
probe mine = begin { who = "alias" }
STP
run -I "$library" -e 'global state = 1 probe mine { println(who, tool(), @double(state)) exit() }'
is '-I gives functions, macros, aliases, and the probes of the files that are used' "$status $out" '0 alias122'
like 'a broken file is skipped' "$err" 'warning: skipping .*broken.stp:1:10'
refuses 'probe begin { helper() }' "unknown function 'helper'.*private" -I "$library"
run -e 'function strlen(s) { return 99 } probe oneshot { println(strlen("a"), " ", str_replace("abc", "b", "x")) }'
is "a script's function hides the library's, but not from the library" "$out" '99 axc'
done_testing

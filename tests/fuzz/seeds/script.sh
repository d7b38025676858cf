#!/bin/sh
# script.sh DIRECTORY: small scripts that declare the same names, so that any line of one fits into another.
set -eu
cp "$(dirname "$0")"/../../rejected/*.stp "$1"
count=0
# seed POINT STATEMENT [DEFINITION]
seed() {
    count=$((count + 1))
    printf '%s\n' "global a, b, h, w%[4], n, s ${3-}" "probe $1 {" 'x = pid(); t = execname()' "$2" 'n += x' \
        '} probe timer {' 'print(n); delete n' '}' >"$count.stp"
}
cd "$1"

while read -r statement; do
    seed call.a "$statement"
    seed end "$statement"
done <<'STP'
x = (x * 3 - n / 2) % 7 << 1 >>> 2 & ~x | -x ^ !n
x = n > 1 && t != "a" || x <= 2 ? x++ : --n
n = n < x ? x : n; s = t . s; t .= "é\n"
a[x] = x; a[tid()]++; w[t] .= t
x = a[1] + (x in a) + ([t, *] in b)
b[t, x] <<< x; h <<< n
h <<< x; x = @hist_log(h)[x] + @max(h)
x = @count(h) + @sum(b[t, 1]) + @min(h) + @avg(h)
print(@hist_log(h)); x = @variance(h) + @hist_log(h)[3]
foreach (k in @hist_linear(b["", 1], 0, 9, 2)) x += k
delete a[x]; delete b[*, 1]; delete s; delete w
foreach (v = k- in a limit x) printdln(",", k, v)
foreach ([u, k] in b[t, *] @max+) { if (k) break; print(u) }
for (i = 0; i < x; i++) { if (i & 1) continue; a[i] += i }
while (x--) if (x == 3) next else t .= "a"
try { x /= n; error(t) } catch (e) { warn(e) }
printf("%-8s %*d %#x %c %p %2b\n", t, x, n, x, x, x, x)
t = sprintf("%.3s%05u%.4M", t, x, x) . sprint(x, t)
if (t =~ "^(a|[b-d[:digit:]]+)*x{2,3}$") t = matched(1)
t = substr(t, 1, strlen(s)) . tokenize(t, " ")
x = strtol(t, 10) + isinstr(t, s); system(t); exit()
b[ubacktrace(), uaddr()] <<< 1; t = usymname(x)
t = sprint_ubacktrace(); if (t == s) print_stack(backtrace())
x = $1 + $4 + argc; t = @2 . argv[1]; x = @const("EIO")
%( arch == "x86*" && $# > 1 || CONFIG_BPF != "y" %? x++ %: x-- %)
x = @cast(x, "t", "m")->next[n] + @var("v")
STP

while read -r statement; do
    seed 'call.{a,d}.return !, call.c ?' "$statement"
done <<'STP'
p = $file; x = &p->next; t = name . $file->next$
x = @choose_defined($extra, 1); if (@defined($no)) t = $$parms
x = @entry($file)->next + @entry(a[n]); t = @entry(execname())
STP

seed call.a 'x = f(x) + f(1); t = g(t)' \
    'function f(p) { return p ? f(p - 1) + n : 0 } function g:string(p:string) { return p . s }'
seed call.b 'f(x); f(x)' 'function f(p):2 { a[p]++ } function f(p):1 { if (p) next; foreach (k in w) print(k) }'
seed call.a '@m(x, @m(n, 1))' '@define m(p, q) %( (@p += @q) %)'
seed 'my.* if (n)' 'x += y' "probe my.one = call.** { y = \$file; z = \$no } probe my.two += begin { print(x) }"
seed call.a 'c++; d[c] = t' 'private global c = -1, d[9]'

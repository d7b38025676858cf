# shellcheck shell=bash
# For tests of stacks. Sourced in place of tap.sh.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/tap.sh"

# counting PROBE [STACK]: a script that prints each stack and its count at the end.
counting() {
    printf '%s\n' "global seen probe $1 { seen[${2:-ubacktrace()}] <<< 1 }" \
        'probe end { foreach (s in seen) printf("%s\t%d\n", sprint_stack(s), @count(seen[s])) }'
}

# Turns that script's $out into $chains: sorted lines of "COUNT leaf caller ... main", with ? for a frame that has no
# name, and CUT last if the stack is truncated. A run of the C library's frames is "libc"; those at the ends go.
read_chains() {
    # shellcheck disable=SC2034 # for the tests
    chains=$(awk '
        /^\t/ { sub(/^ libc/, "", chain); sub(/( libc)?( _start)?$/, "", chain); sum[chain] += $1; chain = ""; next }
        / \(inlined\)/ { next }
        /^ \(truncated/ { chain = chain " CUT"; next }
        /\/libc\.so|\/ld-linux|vdso/ { if (chain !~ / libc$/) chain = chain " libc"; next }
        { name = $2 == ":" ? $3 : "?"; sub(/\+0x.*/, "", name); chain = chain " " name }
        END { for (chain in sum) print sum[chain] chain }' <<<"$out" | LC_ALL=C sort -k2)
}

# marks COMMAND [OPTION...]: the chains at each of the command's getsid calls.
marks() {
    run --target-only -e "$(counting syscall.getsid)" -c "$@"
    read_chains
}

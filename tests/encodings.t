#!/bin/bash
# However an editor saved a script, it means the same: as a file, on standard input, after -e and in a -I directory.
# shellcheck disable=SC1111 # the typographic quotes are meant
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
folder="$WORK/mes scripts é"
mkdir -p "$folder/library"

macros='#!/usr/bin/env stap
@define word %( "é\
😀" %) // a line that continues a string'
functions='/* déjà */ function word() {
    return @word # the end of the line ends this
}'
probes='probe oneshot { println(word(), strlen(word())) } # é'

# Each of these filters text.
clean() { cat; }
no_final_newline() { head -c -1; }
crlf() { sed 's/$/\r/'; }
cr() { tr '\n' '\r'; }
marked() { printf '\xef\xbb\xbf' && cat; }
non_breaking_spaces() { sed 's/ /\xc2\xa0/g'; }
narrow_spaces() { sed 's/ /\xe2\x80\xaf/g'; }
utf16_little() { marked | crlf | iconv -f UTF-8 -t UTF-16LE; }
utf16_big() { marked | iconv -f UTF-8 -t UTF-16BE; }

for saved in clean no_final_newline crlf cr marked non_breaking_spaces narrow_spaces utf16_little utf16_big; do
    printf '%s\n' "$macros" "$functions" "$probes" | $saved >"$folder/a script.stp"
    run "$folder/a script.stp"
    is "$saved: a file" "$status $out$err" '0 é😀6'
    run - <"$folder/a script.stp"
    is "$saved: standard input" "$status $out$err" '0 é😀6'
    if [[ $saved != utf16* ]]; then
        run -e "$(<"$folder/a script.stp")"
        is "$saved: -e" "$status $out$err" '0 é😀6'
    fi
    $saved <<<"$macros" >"$folder/library/some macros.stpm"
    $saved <<<"$functions" >"$folder/library/some functions.stp"
    run -I "$folder/library" -e "$probes"
    is "$saved: -I" "$status $out$err" '0 é😀6'
    printf '# é\n\nprobe begin { x = "é" + ; }\n' | $saved >"$folder/wrong.stp"
    run "$folder/wrong.stp"
    like "$saved: an error's place" "$err" 'wrong.stp:3:25: error'
done

echo 'function word() { return “a” }' >"$folder/library/some functions.stp"
run -I "$folder/library" -e "$probes"
like 'a typographic quote in a -I file is named' "$err" "functions.stp:1:26: error: '“' is a typographic quote"
run -e "$probes" –c true
like 'and so is a typographic dash before an option' "$status $err" "^1 .*'–c' starts with a typographic dash"
run -e 'probe oneshot { println(@1, @2) }' –5 -- –c
is 'but an argument may have one' "$out" –5–c
done_testing

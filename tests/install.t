#!/bin/bash
# make install, uninstall and deb, and what they put in place.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
[[ ! ${SANITIZED-} ]] || { echo '1..0 # SKIP only the ordinary build is installed' && exit; }

# A copy of the programs, which make takes as built: this test may be root, and must not write into build/.
mkdir "$WORK/build"
cp "$STACKTAP" "${STACKTAP%/*}/describe" "$WORK/build"
build() { MAKEFLAGS='' make -s -C "$TESTS/.." B="$WORK/build" -o all MAKE='make -o all' "$@" >&2; }

root="$WORK/stage d/opt/tools"
ok 'make install' build install DESTDIR="$WORK/stage d" prefix=/opt/tools
is 'the program runs from there' "$(cd / && "$root/bin/stacktap" -e 'probe oneshot { println(6 * 7) }')" 42
ok 'the recipes are there' cmp "$root/share/stacktap/examples/cpu.stp" "$TESTS/../examples/cpu.stp"
ok 'and the units that the manual links to' test -e "$root/share/doc/stacktap/pyroscope/stacktap-send.path"
manual=$(LC_ALL=C MANWIDTH=200 man --warnings -l "$root/share/man/man1/stacktap.1" 2>"$WORK/warnings")
is 'the manual page is well formed' "$(<"$WORK/warnings")" ''
like 'and has the options, the recipes and the prefix' "$manual" '--target-only.*RECIPES.*offcpu.*/opt/tools/share'

# shellcheck source=/dev/null
. "$root/share/bash-completion/completions/stacktap"
completes() {
    _stacktap "$root/bin/stacktap" "$2" "$1"
    echo "${COMPREPLY[*]}"
}
is 'bash completes options' "$(completes stacktap --targ)" --target-only
is 'recipes' "$(completes -v offc)" offcpu
is 'and arguments by their kind' "$(completes --user roo) $(completes -I "$WORK/bu")" "root $WORK/build"

build uninstall DESTDIR="$WORK/stage d" prefix=/opt/tools
is 'make uninstall leaves no file' "$(find "$WORK/stage d" -type f)" ''

ok 'make deb' build deb
like 'the package names its libraries' "$(dpkg-deb -f "$WORK"/build/*.deb Depends)" 'libbpf1.*libdw1'
like 'also those that it loads on demand' "$(dpkg-deb -f "$WORK"/build/*.deb Recommends)" 'libcapstone[0-9]'
dpkg-deb -x "$WORK"/build/*.deb "$WORK/unpacked"
like 'and holds the program' "$("$WORK/unpacked/usr/bin/stacktap" --recipes)" cpu
done_testing

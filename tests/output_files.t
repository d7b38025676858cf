#!/bin/bash
# The files that root writes where a user says: their owners, planted links, full disks, and what was there before.
# shellcheck source=tests/lib/tap.sh disable=SC2016
. "$(dirname "$0")/lib/tap.sh"
needs_root
cd "$WORK" || exit
chmod 755 .
mkdir -m 755 shared protected theirs
chown nobody shared theirs
as_nobody() { setpriv --reuid nobody --regid nogroup --clear-groups "$@"; }
fill='global a probe oneshot { for (i = 0; i < $1; i++) a[i * 2654435761]++; println("ran") } probe end { delete a }'
# write OPTION PATH COUNT [ARGUMENTS...]
write() {
    local array=()
    [[ $1 != --export ]] || array=(--export-array a)
    run "${array[@]}" -e "$fill" "$@"
}

echo secret >protected/file.svg
as_nobody ln -s ../protected/file.svg shared/link.svg
as_nobody ln -s ../protected/new.svg shared/dangling.svg
as_nobody ln -s ../protected shared/folder
as_nobody ln -s ../theirs shared/own
ln -s shared/folder ours
for option in -o --export --record; do
    for path in shared/{link.svg,dangling.svg,folder/file.svg,folder/new.svg} ours/new.svg; do
        write "$option" "$path" 1
        like "$option does not follow another user's link in $path" "$status:$out:$err" "^1::.*cannot write.*$path"
    done
    write "$option" shared/own/mine.svg 1
    is "but does where it leads to that user's own" "$status $(ls theirs)" '0 mine.svg'
    rm theirs/mine.svg
done
as_nobody ln -s ../protected/file.svg shared/log.1
run -o shared/log -e 'probe oneshot { switch_file(); println("ran") }'
like 'nor does switch_file()' "$status $err" '^1 .*cannot write to shared/log.1'
run -i <<<$'x = 1\nsave shared/folder/file.svg'
like 'nor save' "$err" 'made a symbolic link'
mkdir shared/later
run --user nobody --record shared/later/file.svg -e 'probe end { }' \
    -c 'mv shared/later shared/was && ln -s ../protected shared/later'
like 'nor is a link followed that the command plants' "$status $err" '^1 .*made a symbolic link'
is 'so nothing of root was touched' "$(ls -A protected) $(<protected/file.svg)" 'file.svg secret'
is 'links of the system still work' "$("$STACKTAP" -o /dev/stdout -e "$fill" 1 | cat)" ran

install -m 600 -o nobody /dev/null shared/private.db
run --user nobody -o 'shared/%Y' --record shared/private.db -e 'probe oneshot { switch_file() }'
is '--user gets the files of switch_file()' "$(stat -c %U shared/2*.1)" nobody
is 'and a private file stays private' "$(stat -c '%U %a' shared/private.db)" 'nobody 600'

echo kept >kept
run -o kept --export missing/out.svg -e "$fill" 1
is 'a run that cannot start leaves the file of -o alone' "$status $(<kept)" '1 kept'
cp kept kept.svg
cp kept kept.db
run -o kept --export kept.svg --export-array a --record kept.db -e 'global a probe begin { a[1]++; error("usage") }'
is 'so does one that fails in begin, and its exports' "$status $(cat kept kept.svg kept.db | xargs)" '1 kept kept kept'
run -o kept -e 'probe oneshot { }'
is 'and one that prints nothing empties it' "$status $(wc -c <kept)" '0 0'
echo earlier >log
"$STACKTAP" -o /dev/stderr -e 'probe oneshot { println("ran"); warn("late") }' 2>>log
like '-o /dev/stderr adds to a log' "$(<log)" $'^earlier\nran\n.*late$'
run -o ./kept.db --record kept.db -e "$fill" 1
like 'one file cannot take two outputs' "$status $err" '^1 .*two outputs'
echo "$fill" >fill.stp
ln fill.stp again.stp
for option in -o --record; do
    run "$option" again.stp fill.stp 1
    is "$option does not overwrite the script" "$status $(<fill.stp)" "1 $fill"
done

mkdir small
cat >on-small-disk <<'SCRIPT'
#!/bin/sh
mount -t tmpfs -o size=8k small small && echo good >"$2" && head -c 4096 /dev/zero >small/ballast || exit
"$STACKTAP" "$@" 2>&1 >/dev/null
echo "$? $(cat "$2")" "$(ls -A small | wc -l)"
SCRIPT
chmod +x on-small-disk
export STACKTAP
for name in folded pb.gz json svg html db; do
    options=(--export "small/old.$name" --export-array a)
    [[ $name != db ]] || options=(--record small/old.db)
    is "on a full disk, the earlier .$name stays" "$(unshare -m ./on-small-disk "${options[@]}" -e "$fill" 9)" \
        "stacktap: cannot write 'small/old.$name': No space left on device"$'\n1 good 2'
done

mkdir killed
echo good >killed/old.db
{ strace -qo /dev/null -e inject=fdatasync:signal=KILL "$STACKTAP" --record killed/old.db -e "$fill" 9; } &>/dev/null
is 'SIGKILL before a file is whole leaves the earlier one, and no other' "$? $(ls -A killed) $(<killed/old.db)" \
    '137 old.db good'
done_testing

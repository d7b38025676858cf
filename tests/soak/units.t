#!/bin/bash
# The units of docs/pyroscope under systemd, in a guest, against a stand-in that first fails and then refuses a file.
# shellcheck source=tests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
[[ -x /lib/systemd/systemd && -x /usr/bin/curl ]] || { echo '1..0 # SKIP it needs systemd and curl' && exit; }
[[ ${1-} == inside ]] || {
    "$TESTS/guest/boot" --timeout 600 -- env STACKTAP="$STACKTAP" TEST_TIMEOUT=200 "$(realpath "$0")" inside
    exit
}
cd "$WORK" || exit
units=$TESTS/../docs/pyroscope
for folder in /etc/systemd/system /etc/default /var/lib /usr/local/bin; do mount -t tmpfs scratch $folder; done

/usr/bin/python3 -B "$TESTS/lib/ingest_mock.py" . 503 400 2>requests &
await test -s url || { cat requests && exit 1; }
cp "$units"/stacktap-* /etc/systemd/system
install "$units/send-profiles" "$STACKTAP" /usr/local/bin
echo "PYROSCOPE_URL=$(<url)" >/etc/default/stacktap
# An emulated CPU on a busy host has no time for more samples.
sed -i 's/cpu 97 --every 15/cpu 5 --every 5/; s/RestartSec=30/RestartSec=1/' /etc/systemd/system/stacktap-*
# The host's own services stay out of it.
for target in sysinit basic multi-user; do echo '[Unit]' >/etc/systemd/system/$target.target; done
for folder in /lib/systemd/system /lib/systemd/system-generators; do mount -t tmpfs scratch $folder; done

container=other unshare --pid --fork --mount-proc /lib/systemd/systemd --unit=multi-user.target &>systemd.log &
starter=$!
await test -S /run/systemd/private || { cat systemd.log && exit 1; }
control() { nsenter -t "$(xargs <"/proc/$starter/task/$starter/children")" -p -m systemctl "$@"; }
ok 'the units start' control -q enable --now stacktap-profile.service stacktap-send.path

has_taken() { (($(find . -name '*.taken' | wc -l) >= $1)); }
ok 'profiles arrive' await has_taken 2
like 'after a failure and a refusal' "$(<requests)" '" 503 .*" 400 .*" 200 '
has_names() { zgrep -qa do_syscall_64 ./*.taken; }
ok 'with named frames' await has_names
control stop stacktap-profile.service
is 'the profiler stops cleanly' "$(control show --value -p Result -p NRestarts stacktap-profile.service | xargs)" \
    'success 0'
is_empty() { [[ ! $(ls -A /var/lib/stacktap) ]]; }
ok 'and its last file is sent' await is_empty
done_testing

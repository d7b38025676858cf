# shellcheck shell=bash
# What tracers have defined in tracefs, whether or not that is mounted.

# definitions_of PID: how the names of that tracer's events start, which its lock tells.
definitions_of() {
    local byte
    byte=$(cat "/proc/$1"/fdinfo/* 2>/dev/null | awk '$1 == "lock:" && $3 == "OFDLCK" { print $NF; exit }')
    [[ ! $byte ]] || printf 'stacktap/run%016x\n' "$byte"
}
# is_defined PREFIX
is_defined() { unshare -m sh -c 'mount -t tracefs none /mnt && cat /mnt/uprobe_events' | grep -q "^.:$1"; }
is_undefined() { ! is_defined "$1"; }

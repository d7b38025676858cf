#!/bin/sh
# Without its checksum, a changed recording gets as far as the exporters. Its bare rows get there faster.
set -eu
for recording in "$(dirname "$0")"/../../export/*.db; do
    copy=$1/${recording##*/}
    cat "$recording" >"$copy"
    sqlite3 "$copy" 'UPDATE checksum SET value = NULL; PRAGMA page_size = 512; VACUUM'
    sqlite3 "$copy" "SELECT format('SELECT %d, * FROM %s;', rowid - 1, name) FROM sqlite_schema" |
        sqlite3 -quote -separator "$(printf '\037')" -newline "$(printf '\036')" "$copy" >"$copy.rows"
done

#!/bin/sh
# Without its checksum, a changed recording gets as far as the exporters.
set -eu
cat "$(dirname "$0")/recording/version-1.db" >"$1/unchecked.db"
sqlite3 "$1/unchecked.db" 'UPDATE checksum SET value = NULL; PRAGMA page_size = 512; VACUUM'

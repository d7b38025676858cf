#!/bin/sh
exec python3 -B "$(dirname "$0")/../../lib/go_tables.py" "$1"

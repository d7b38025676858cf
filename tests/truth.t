#!/bin/sh
# The truth scoreboard: see truth/README.md.
exec "$(dirname "$0")/truth/score"

#!/bin/sh
exec "$(dirname "$0")/guest/run" 6.1

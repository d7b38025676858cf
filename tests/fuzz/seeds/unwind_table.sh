#!/bin/sh
# Small programs, 64-bit and 32-bit, with .eh_frame and with .debug_frame.
set -eu
build() { cc -O2 -D_GNU_SOURCE -Wl,-z,noseparate-code "$(dirname "$0")/../../workloads/stacks/shapes.c" -o "$@"; }
build "$1/0.elf"
build "$1/1.elf" -m32
build "$1/2.elf" -g1 -fno-asynchronous-unwind-tables

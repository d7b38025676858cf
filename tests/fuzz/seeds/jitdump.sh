#!/bin/sh
cd "$1" && PYTHONPATH=$(cd "$OLDPWD/$(dirname "$0")/../../workloads/names" && pwd) exec python3 -B -c '
import jit, struct
jit.base = 0x1000
dump = jit.Dump("records")
dump.record(4, struct.pack("<3Q", 24, 8, 0) + bytes(24))
dump.move(dump.load("first", 0, lines=[(0, 1), (4, 2)]), 0, 64)
dump.load("second", 0)'

#!/bin/bash
# Writes the BTF of a few types into the directory.
set -eu
clang -target bpf -g -O2 -c -x c -o "$1/types.o" - <<'END'
enum number { ONE = 1, BIG = 1L << 40 };
typedef struct { union { int value; char bytes[4]; }; unsigned bits : 3; } inner_t;
struct outer { const inner_t inner; enum number number; struct outer *next; } variable;
int function(struct outer *argument) { return argument->inner.value; }
END
objcopy -I elf64-little --dump-section .BTF="$1/types" "$1/types.o"
rm "$1/types.o"

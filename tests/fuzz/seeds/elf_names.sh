#!/bin/sh
set -eu
source=$(dirname "$0")/../../workloads/names/layers.c
cc -O2 -g -gz -Wl,-z,noseparate-code "$source" -o "$1/program"
cc -O2 -m32 -shared -fPIC -s -Wl,-z,noseparate-code "$source" -o "$1/library"

#!/bin/bash
# The recipes that depend most on the kernel's version.
. "$(dirname "$0")/../lib/tap.sh"
. "$TESTS/lib/recipes.sh"
workload planted -g -pthread

check_sleep_recipe

modprobe null_blk
check_block_recipe /dev/nullb0
done_testing

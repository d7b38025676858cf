#!/bin/bash
# The recipes that depend most on the kernel's version.
. "$(dirname "$0")/../lib/tap.sh"
. "$(dirname "$0")/../lib/recipes.sh"
workload planted -g -pthread

check_sleep_recipe

truncate -s 1M /run/disk
check_block_recipe "$(losetup --find --show /run/disk)"
done_testing

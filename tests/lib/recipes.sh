# shellcheck shell=bash disable=SC2154 # tap.sh sets $out
# For tests of the recipes, which need the workload `planted`.

# recipe NAME PROBLEM [ARGUMENT...]: runs it on a planted problem, with an export.
recipe() {
    rm -f "$WORK/stacks.folded"
    run "$1" -c "$WORK/planted $2" --export "$WORK/stacks.folded" "${@:3}"
}

# The weight of the exported stacks that match an extended regular expression.
weight() { grep -E "$1" "$WORK/stacks.folded" | awk '{ sum += $NF } END { print sum + 0 }'; }
weighs() { (($(weight "$1") >= $2 && $(weight "$1") <= ${3:-10 ** 15})); }

check_sleep_recipe() {
    recipe offcpu time
    ok "offcpu: three naps of 20 ms" weighs 'main;.*nap;.*schedule' 30000
    like "offcpu: they come first" "$out" '^[0-9]+ us in 3 sleeps of planted'
}

check_leak_recipe() {
    recipe leaks heap
    like "leaks: the planted one comes first" "$out" $'^40000 bytes in 40 blocks\n[^\n]* : forget\\+'
    is "leaks: and nothing else" "$(weight .) $(weight ';tidy')" "40000 0"
}

# check_block_recipe FILE: one on a disk, whose first page is there.
check_block_recipe() {
    recipe blockio "disk $1"
    like "blockio: twelve reads" "$out" '[1-9][0-9]* us in 12 requests.* : read_disk\+.* reads: 1[0-9] requests'
}

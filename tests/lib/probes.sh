# shellcheck shell=bash
# shellcheck disable=SC2154 # tap.sh sets $out, $err and $status
# Sourced after tap.sh. A script in tests/probes/ says what it must see in comments: "//= LABEL: TEXT xCOUNT".

# sees SCRIPT ARGUMENTS...: runs the script, and checks that each label has exactly the lines that it expects.
# In those, @DIR@ stands for $WORK.
sees() {
    run -I "$TESTS/probes/library" "${@:2}" "$TESTS/probes/$1.stp"
    # Neither is a fault: a wildcard can match a function that is off limits, and an interrupt can nest a busy probe.
    local refused='stacktap: the kernel does not allow probes at [0-9] of [a-z ;]* left out'
    local nested='stacktap: lost [0-9]+ hits?: the kernel skipped them: [A-Za-z ,]*'
    like "$1 runs cleanly" "$status:${err//$'\n'/}" "^0:($refused)?($nested)?$"
    saw "$1"
}

# saw SCRIPT: those checks of the labels, for the last run.
saw() {
    local script=$TESTS/probes/$1.stp line label labels=()
    local -A expected=() got=()
    while IFS= read -r line; do
        [[ $line == '//= '* ]] || continue
        line=${line#//= } label=${line%%:*}
        [[ -v expected[$label] ]] || labels+=("$label")
        expected[$label]+=${line//@DIR@/$WORK}$'\n'
    done <"$script"
    while IFS= read -r line; do
        [[ $line ]] && got[${line%%:*}]+=$line$'\n'
    done <<<"$out"
    for label in "${labels[@]}"; do
        is "$1: $label" "${got[$label]-}" "${expected[$label]}"
    done
}

# watches SCRIPT: the same, over a run of the workload `activity`.
watches() { sees "$1" --target-only -c "$WORK/activity $WORK"; }

# refuses NAME PATTERN SCRIPT: the script fails, with a message that matches.
refuses() {
    run -e "$3 probe begin { exit() }"
    like "$1" "$status:$err" "^1:.*$2"
}

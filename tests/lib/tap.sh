# shellcheck shell=bash
# Sourced by each test. Gives $STACKTAP, $TESTS (this folder's parent), a scratch folder $WORK, and TAP checks.
set -u
TESTS=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
STACKTAP=${STACKTAP:-$TESTS/../build/stacktap}
WORK=$(mktemp -d)
checks=0 failures=0 out='' err='' status=0
trap 'rm -rf "$WORK"' EXIT

# ok NAME COMMAND...: passes if the command does.
ok() {
    local name=$1
    shift
    checks=$((checks + 1))
    if "$@"; then
        echo "ok $checks - $name"
    else
        echo "not ok $checks - $name"
        failures=$((failures + 1))
        printf '%s\n' "failed: $*" "last status: $status" "last stderr: $err" | head -n 40 | sed 's/^/# /' >&2
    fi
}

matches() { [[ $1 =~ $2 ]]; }
lacks() { ! matches "$@"; }

# is NAME GOT EXPECTED; like and unlike take an extended regular expression.
is() { ok "$1" test "$2" = "$3"; }
like() { ok "$1" matches "$2" "$3"; }
unlike() { ok "$1" lacks "$2" "$3"; }

# run ARGUMENTS...: runs stacktap, and sets $out, $err and $status.
run() {
    timeout -k 5 "${TEST_TIMEOUT:-120}" "$STACKTAP" "$@" >"$WORK/stdout" 2>"$WORK/stderr"
    status=$?
    # shellcheck disable=SC2034 # for the tests
    out=$(<"$WORK/stdout") err=$(<"$WORK/stderr")
}

# workload NAME [FLAGS...]: builds tests/workloads/NAME.c as $WORK/NAME.
workload() {
    local name=$1
    shift
    cc -O2 -D_GNU_SOURCE -o "$WORK/$name" "$TESTS/workloads/$name.c" "$@" || {
        echo "Bail out! cannot build $name"
        exit 1
    }
}

needs_root() {
    ((EUID == 0)) || {
        echo "1..0 # SKIP loading BPF needs root"
        exit 0
    }
}

done_testing() {
    echo "1..$checks"
    exit $((failures > 0))
}

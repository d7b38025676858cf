# shellcheck shell=bash
# Sourced by each test. Gives $STACKTAP, $TESTS (this folder's parent), a scratch folder $WORK, and TAP checks.
set -u
TESTS=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
STACKTAP=${STACKTAP:-$TESTS/../build/stacktap}
WORK=${GUEST_WORK:-$(mktemp -d)}
unset GUEST_WORK
mkdir -p "$WORK"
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
    collect
}

collect() {
    status=$?
    # shellcheck disable=SC2034 # for the tests
    out=$(<"$WORK/stdout") err=$(<"$WORK/stderr")
}

# workload NAME [FLAGS...]: builds tests/workloads/NAME.c as $WORK/NAME, or where a flag -o says.
# For a guest, tests/guest/run makes these calls on the host first, and keeps the programs in $PREBUILT.
workload() {
    local name=$1 output=$WORK/$1 previous='' flag copy=''
    for flag; do
        [[ $previous != -o ]] || output=$flag
        previous=$flag
    done
    [[ ! ${PREBUILT-} ]] || copy=$PREBUILT/$(cksum <<<"$*")
    shift
    if [[ -f $copy ]]; then
        cp "$copy" "$output"
    elif cc -O2 -D_GNU_SOURCE -o "$output" "$TESTS/workloads/$name.c" "$@"; then
        [[ ! $copy ]] || cp "$output" "$copy"
    else
        echo "Bail out! cannot build $name"
        exit 1
    fi
}

# await COMMAND...: retries until the command passes, or the time is up.
await() {
    local deadline=$((SECONDS + ${TEST_TIMEOUT:-120}))
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.01
    done
}

# start ARGUMENTS...: runs stacktap in the background as $tracer, and returns once its probes are live.
start() {
    : >"$WORK/stderr"
    "$STACKTAP" -v "$@" >"$WORK/stdout" 2>"$WORK/stderr" &
    tracer=$!
    await is_live_or_gone
}

is_live_or_gone() { grep -q 'the probes are live' "$WORK/stderr" || ! kill -0 "$tracer" 2>/dev/null; }

# finish [SIGNAL]: signals $tracer if asked to, waits for it, and sets $out, $err and $status.
finish() {
    (($# == 0)) || kill "-$1" "$tracer"
    wait "$tracer" 2>/dev/null
    collect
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

#!/bin/bash
# tests/user-inheritance.t in a guest, where it also kills a control group. KERNEL=6.12 chooses that one.
# shellcheck disable=SC2016 # for the linker
if [[ ! ${PREBUILT-} ]]; then
    exec "$(dirname "$0")/../guest/run" "${KERNEL:-6.1}" "$(realpath "$0")"
fi
. "$(dirname "$0")/../lib/tap.sh"
# Named here for tests/guest/run to build beforehand.
workload user_library -g -shared -fPIC -o "$WORK/libtotal.so"
workload user_tree -g -pthread -L"$WORK" -ltotal -Wl,-rpath,'$ORIGIN'
GUEST_WORK=$WORK exec "$TESTS/user-inheritance.t"

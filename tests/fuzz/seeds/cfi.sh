#!/bin/sh
# The call frame information of unwind_table.sh's programs, each after the byte that says what it is.
set -eu
"$(dirname "$0")/unwind_table.sh" "$1"
cd "$1"
for seed in 0:.eh_frame 1:.eh_frame 2:.debug_frame; do
    kind=${seed%:*}
    objcopy --dump-section "${seed#*:}=section" "$kind.elf"
    printf '%b' "\\00$kind" | cat - section >"$kind"
    rm section "$kind.elf"
done

#!/bin/bash
# Kernel probes that need debuginfo. It runs in a guest, with that kernel's vmlinux in $DEBUG_DIR.
# shellcheck disable=SC2016 # the scripts have their own $
. "$(dirname "$0")/../lib/tap.sh"

run --debug-dir "$DEBUG_DIR" --target-only -c "dd if=/dev/zero of=/dev/null bs=1234 count=7 status=none" -e '
global seen
probe kernel.function("ksys_*@fs/read_write.c").call { if (@choose_defined($count, 0) == 1234) seen[ppfunc()]++ }
probe kernel.function("vfs_read@fs/*.c").return { if ($count == 1234) seen["bytes"] += $return }
probe kernel.function("file_ppos@fs/read_write.c").inline { seen["inlined"] = 1 }
probe kernel.statement("ksys_write@fs/read_write.c:*") { if (@defined($ret) && $ret == 1234) seen["local"] = 1 }
probe kernel.function("ksys_write") { seen["global"] = @var("pid_max@kernel/pid.c") }
probe end { foreach (what+ in seen) printf("%s %d, ", what, seen[what]) }'
is "files, inlined functions, statements, locals and globals" "$out$err" \
    "bytes 8638, global $(</proc/sys/kernel/pid_max), inlined 1, ksys_read 7, ksys_write 7, local 1, "

run -p2 -e 'probe kernel.statement("*@fs/open.c:*") { }'
like "without the file, the error says what to install" "$err" "needs the running kernel's debuginfo"
done_testing

#!/usr/bin/env -S python3 -B
"""Whatever a traced user puts where a file of names should be, stacktap ends, and shows no file closed to them."""
import os
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "lib"))
from naming import AS_NOBODY, STACKTAP, begin, check, describe, end, layers, place, shell, symbols, without_offsets

# Each makes $FOLDER/$NAME. The real file is in closed/, which only root can enter, and in shut/, where only root can
# read it.
STAND_INS = {
    "a FIFO": "mkfifo $FOLDER/$NAME",
    "a device": "mknod -m 666 $FOLDER/$NAME c 1 5",
    "a link to a device": "ln -s /dev/zero $FOLDER/$NAME",
    "a loop": "ln -s $NAME $FOLDER/$NAME",
    "a link to a closed file": "ln -s $PWD/shut/$NAME $FOLDER/",
    "a link into a closed folder": "ln -s $PWD/closed/$NAME $FOLDER/",
    "a link for its folder": "rmdir $FOLDER; ln -s $PWD/closed $FOLDER",
    "a hard link to a closed file": "ln shut/$NAME $FOLDER/",
    "a link through another process's root": f"ln -s /proc/{os.getpid()}/root$PWD/closed/$NAME $FOLDER/",
    "a link through stacktap's own root": "ln -s /proc/self/root$PWD/closed/$NAME $FOLDER/",
    "a link through stacktap's own folder": "ln -s /proc/self/cwd/open/$NAME $FOLDER/",
}
OPEN = {"the file itself": "cp open/$NAME $FOLDER/", "a link to an open file": "ln -s $PWD/open/$NAME $FOLDER/"}


def has_source(path):
    command = [STACKTAP, "-L", f'process("{path}").function("outer")']
    return b"layers.c" in subprocess.run(command, capture_output=True, timeout=120, check=False).stdout


def try_stand_ins(what, program, name, without):
    """The program looks for .debug/NAME beside itself. `without` is its frames if it finds none."""
    shell(f"install -D {name} open/{name}; install -D {name} closed/{name}; install -Dm 600 {name} shut/{name}")
    os.chmod("closed", 0o700)
    cases = {**OPEN, **STAND_INS}
    for number, setup in enumerate(cases.values()):
        shell(f"""FOLDER={name}{number}/.debug NAME={name}; mkdir -p $FOLDER
                  install -o 65534 {program} {name}{number}/app; {setup}""")
    paths = [f"{name}{number}/app" for number in range(len(cases))]
    found, _ = describe([(path, SPOT) for path in paths], prefix=AS_NOBODY)
    for title, path, frames in zip(cases, paths, found):
        check(f"{title} for {what}: in a stack, and for a probe", (without_offsets(frames), has_source(path)),
              (layers(), True) if title in OPEN else (without, False))


def split_dwarf():
    """A .dwo file is never opened, so a FIFO stands for all that could be there."""
    shell("""gcc -O2 -g -gsplit-dwarf -c "$SRC/layers.c"; gcc layers.o -o split
             rm layers.dwo; mkfifo layers.dwo split.dwp""")
    frames = without_offsets(describe([place("split", symbols("split")["spot"])])[0][0])
    check("a FIFO for a .dwo file", ([frame.split()[0] for frame in frames], has_source("split")), (["outer"], False))


def changed_while_mapped():
    """Each file is too large to be copied, and changes after its symbols, but not its lines, have been read."""
    changes = {"truncated": "truncate -s 100", "written over": "shred -n 1 -s 64K"}
    linger = "until [ -e large/done ]; do sleep 0.01; done"
    for what, program, name in ("program", "whole", "app"), ("debug file", "stripped", "whole.debug"):
        for title, change in changes.items():
            shell(f"""rm -rf large; mkdir large; cp {program} large/app; cp whole.debug large
                      truncate -s 64M large/{name}""")
            probes = f"""global changed probe timer.ms(5) {{
                if (count && __render(frames[0], 5) == "outer" && !changed++)
                    system("{change} large/{name}; touch large/done")
            }}"""
            found, _ = describe([("large/app", SPOT)], then=linger, probes=probes)
            check(f"a {what} {title} while mapped gives no lines", without_offsets(found[0]), ["outer"])


def closed_to_owner():
    shell("mkdir -m 700 unpacked; install -o 65534 stripped whole.debug unpacked")
    check("root can probe another user's files in a folder of its own", has_source("unpacked/stripped"), True)


begin()
shell("""gcc -O2 -g "$SRC/layers.c" -o whole; objcopy --only-keep-debug whole whole.debug
         objcopy -S --add-gnu-debuglink=whole.debug whole stripped
         cp whole shared; cp whole twin; dwz -m common -M .debug/common shared twin""")
SPOT = place("whole", symbols("whole")["spot"])[1]
try_stand_ins("a debug file", "stripped", "whole.debug", [])
try_stand_ins("a dwz file", "shared", "common", ["outer"])
split_dwarf()
changed_while_mapped()
closed_to_owner()
end()

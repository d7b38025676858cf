"""For tests of names: building programs, and asking stacktap what it calls an address in a file."""
import atexit
import os
import re
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from tap import STACKTAP, TESTS, done_testing, ok

SOURCES = TESTS / "workloads" / "names"
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def begin():
    """Moves to a scratch folder."""
    if os.geteuid():
        print("1..0 # SKIP loading BPF needs root")
        sys.exit()
    work = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, work)
    os.chmod(work, 0o755)
    os.chdir(work)


def check(name, got, expected):
    """`expected` is a value, or a pattern to search for."""
    passed = bool(expected.search(got)) if isinstance(expected, re.Pattern) else got == expected
    ok(name, passed, f"     got {got!r:.1900}\nexpected {expected!r:.1900}")


end = done_testing


def shell(script):
    environment = dict(os.environ, SRC=str(SOURCES))
    return subprocess.run(["sh", "-ec", script], env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def trace(script, command, options=(), **environment):
    """Gives stdout and stderr."""
    arguments = [STACKTAP, "--target-only", *options, "-e", script, "-c", shlex.join(map(str, command))]
    done = subprocess.run(arguments, env=dict(os.environ, **environment), capture_output=True, timeout=300, check=False)
    if done.returncode:
        sys.exit(f"Bail out! status {done.returncode}: {done.stderr.decode(errors='replace')}")
    return done.stdout.decode(), done.stderr.decode()


def symbols(path):
    return {row[2]: int(row[0], 16) for row in map(str.split, shell(f"nm '{path}'").splitlines()) if len(row) == 3}


def build_id(path):
    return re.search(r"Build ID: (\w+)", shell(f"readelf -n '{path}' 2>&1"))[1]


def line_of(source, comment):
    return next(n for n, text in enumerate((SOURCES / source).read_text().splitlines(), 1) if comment in text)


def loaded_segments(path):
    """(address, offset, size, is_code) of each."""
    with open(path, "rb") as file:
        data = file.read(4096)
    wide = data[4] == 2
    start, size, count = struct.unpack_from("<32xQ14xHH" if wide else "<28xI10xHH", data)
    for at in range(start, start + size * count, size):
        if wide:
            kind, flags, offset, address, length = struct.unpack_from("<IIQQ8xQ", data, at)
        else:
            kind, offset, address, length, flags = struct.unpack_from("<III4xI4xI", data, at)
        if kind == 1:
            yield address, offset, length, bool(flags & 1)


def place(path, address):
    """A file and an offset in it, for an address as linked."""
    segments = loaded_segments(path)
    return path, next(offset + address - at for at, offset, size, _ in segments if at <= address < at + size)


def describe(places, options=(), prefix=(), then=None, probes="", **environment):
    """For each place, its frames as "NAME+OFFSET/SIZE at FILE:LINE", or none. Then stderr."""
    if not os.path.exists("point_at"):
        shell(f"cc -O2 -static -o point_at '{TESTS}/workloads/point_at.c'")
    Path("places").write_text("".join(f"{offset:x} {os.path.abspath(path)}\n" for path, offset in places))
    script = """
        global frames[100000], count
        probe syscall.lseek { if (fd == -1) frames[count++] = __user_frame(offset) }
        probe end { for (i = 0; i < count; i++) println(sprint_stack_fileline(frames[i])) }"""
    command = [*prefix, "./point_at", "places", *([then] if then else [])]
    out, err = trace(script + probes, command, ["-DMAXACTION=1000000", *options], **environment)
    found = [re.findall(r"^ 0x\w+ : (.*) \[/.*\]$", frames, re.M) for frames in out.split("\n\n")[:-1]]
    if len(found) != len(places):
        sys.exit(f"Bail out! {len(found)} answers for {len(places)} places: {err}")
    return found, err


def without_offsets(frames):
    return [re.sub(r"\+0x\w+(/0x\w+)?", "", frame) for frame in frames]


def layers(outer="outer"):
    """The frames at `spot` in layers.c."""
    names = {"inner": "inner (inlined)", "middle": "middle (inlined)", "outer": outer}
    return [f"{name} at {SOURCES}/layers.c:{line_of('layers.c', 'at ' + key)}" for key, name in names.items()]

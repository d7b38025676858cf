#!/usr/bin/env -S python3 -B
"""Separate debug files: where they are found, and which are refused."""
import ctypes
import fcntl
import os
import re
import socket
import struct
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "lib"))
from naming import begin, build_id, check, describe, end, layers, place, shell, symbols, trace, without_offsets

CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1


def frames_of(path, *options, **more):
    found, err = describe([(path, SPOT)], options, **more)
    return without_offsets(found[0]), err


def stripped_in(folder, then=""):
    shell(f"mkdir -p '{folder}'; cp stripped '{folder}/app'; cd '{folder}'; {then or ':'}")
    return f"{folder}/app"


def mismatched_debug_symbols():
    title = "a false profile from mismatched debug symbols"
    right = stripped_in("ça va", "cp ../whole.debug .")
    (whole, split), err = describe([("whole", SPOT), (right, SPOT)])
    check(f"{title}: the right file gives what the unstripped program does",
          (split, without_offsets(split), err), (whole, layers(), ""))
    frames, err = frames_of(stripped_in("stale", "cp ../decoy.debug whole.debug"))
    check(f"{title}: another build's file names nothing", frames, [])
    check(f"{title}: both build ids are shown", err, re.compile(f"stale/whole.debug.*{build_id('decoy')}.*{IDENTITY}"))


def exit_line():
    path = stripped_in("alone")
    check("the exit line says what to do", frames_of(path)[1],
          re.compile(r"\Astacktap: 1 stack had unnamed frames in /\S*/alone/app "
                     r"\(stripped; install .*--debug-dir.*\)\n\Z"))
    check("-v counts for each file", frames_of(path, "-v")[1],
          re.compile(r"1 stack with unnamed frames in \S*/alone/app"))


def places_searched():
    by_id = f".build-id/{IDENTITY[:2]}/{IDENTITY[2:]}.debug"
    shell(f"""install -D whole.debug ids/{by_id}; install -D whole.debug root/usr/lib/debug/{by_id}
              install -D whole flat/app""")
    check("in .debug", frames_of(stripped_in("dot", "install -D ../whole.debug .debug/whole.debug")), (layers(), ""))
    check("--debug-dir, by build id", frames_of("alone/app", "--debug-dir", "ids"), (layers(), ""))
    check("--debug-dir, holding the unstripped program", frames_of("alone/app", "--debug-dir", "flat"), (layers(), ""))
    check("--sysroot", frames_of("alone/app", "--sysroot", "root"), (layers(), ""))
    check("a stale file does not hide the right one", frames_of("stale/app", "--sysroot", "root"), (layers(), ""))
    shell('mkdir -p "root$PWD"; cp -r alone point_at "root$PWD"; ln places "root$PWD"')
    inside = ["unshare", "--root=root", f"--wd={os.getcwd()}"]
    # The root can be reached only through the process, so that lives until the frame has been seen.
    shell("install -D /bin/busybox root/bin/sh")
    linger = {"then": "until [ -e /seen ]; do :; done",
              "probes": 'probe timer.ms(5) { if (count && sprint_stack(frames[0]) != "") system("touch root/seen") }'}
    check("in the process's own root", frames_of("alone/app", prefix=inside, **linger), (layers(), ""))


def checksums():
    shell("""mkdir sum; cd sum; gcc -O2 -g -Wl,--build-id=none "$SRC/layers.c" -o whole
             objcopy --only-keep-debug whole app.debug; objcopy -S --add-gnu-debuglink=app.debug whole app""")
    where = [place("sum/app", symbols("sum/whole")["spot"])]
    check("with no build id, the checksum is matched", without_offsets(describe(where)[0][0]), layers())
    shell("echo >>sum/app.debug")
    found, err = describe(where)
    check("and a wrong one is refused", (found, "checksum" in err), ([[]], True))


def dwz():
    shell("""mkdir dwz; cd dwz; cp ../whole a; cp ../whole b; dwz -m common a b
             cp ../decoy c; cp ../decoy d; dwz -m other c d""")
    check("dwz", frames_of("dwz/a"), (layers(), ""))
    shell("mv dwz/other dwz/common")
    frames, err = frames_of("dwz/a")
    check("a dwz file of another build is refused", (frames, build_id("dwz/common") in err), (["outer"], True))


def mini_debug_info():
    shell("""gcc -O2 -rdynamic "$SRC/layers.c" -o exported; objcopy --only-keep-debug exported mini
             objcopy -S --keep-symbol=outer mini; xz mini
             objcopy -S --add-section .gnu_debugdata=mini.xz exported small""")
    known = symbols("exported")
    found, _ = describe([place("small", known["spot"]), place("small", known["main"])])
    check("MiniDebugInfo adds to the dynamic symbols", list(map(without_offsets, found)), [["outer"], ["main"]])


def kernel_lines():
    """A stand-in for vmlinux has the running kernel's build id, and a line for the start of its code."""
    identity = re.search(rb"\x14\0\0\0\x03\0\0\0GNU\0(.{20})", Path("/sys/kernel/notes").read_bytes(), re.S)[1].hex()
    start = shell("grep -m1 -w _stext /proc/kallsyms").split()[0]
    Path("head.s").write_text("nop\nnop\nnop\n")
    shell(f"gcc -g -static -nostdlib -Wl,-e0,-Ttext=0xffffffff81000000,--build-id=0x{identity} head.s -o flat/vmlinux")
    out, _ = trace(f"probe begin {{ print(symfileline(0x{start} + 1)) }}", ["true"], ["--debug-dir", "flat"])
    check("lines in the kernel", out, f"{os.getcwd()}/head.s:2")


def changed_files():
    changes = {"truncated": "truncate -s 100 large", "rewritten": "dd if=decoy of=large conv=notrunc status=none"}
    for title, change in changes.items():
        shell("cp whole large; truncate -s 64M large")
        check(f"a large file {title} before the end has its own names or none",
              frames_of("large", then=change)[0] in ([], layers()), True)


def answers(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url):
            return True
    except OSError:
        return False


def debuginfod():
    """The server listens on every interface, so we first move to a network that has only loopback."""
    if ctypes.CDLL(None).unshare(CLONE_NEWNET):
        sys.exit("Bail out! cannot make a network namespace")
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    url = "http://127.0.0.1:8002"
    environment = {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": os.path.abspath("fetched"), "no_proxy": "*"}
    with subprocess.Popen(["debuginfod", "-p", "8002", "-d", "index", "-F", "flat"], env={"PATH": os.environ["PATH"]},
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 60
            while not answers(f"{url}/buildid/{IDENTITY}/debuginfo") and time.monotonic() < deadline:
                time.sleep(0.02)
            frames, _ = frames_of("alone/app", **environment)
            check("debuginfod is not asked unless that is requested", (frames, os.path.exists("fetched")), ([], False))
            check("--debuginfod", frames_of("alone/app", "--debuginfod", **environment), (layers(), ""))
        finally:
            server.kill()


begin()
shell("""gcc -O2 -g "$SRC/layers.c" -o whole; gcc -O2 -g -DOUTER=decoy "$SRC/layers.c" -o decoy
         objcopy --only-keep-debug whole whole.debug; objcopy --only-keep-debug decoy decoy.debug
         objcopy -S --add-gnu-debuglink=whole.debug whole stripped""")
SPOT, IDENTITY = place("whole", symbols("whole")["spot"])[1], build_id("whole")
for test in (mismatched_debug_symbols, exit_line, places_searched, checksums, dwz, mini_debug_info, kernel_lines,
             changed_files, debuginfod):
    test()
end()

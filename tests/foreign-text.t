#!/usr/bin/env -S python3 -B
"""No name that a traced program chooses drives the terminal, wherever it is shown."""
import os
import pty
import sys
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "lib"))
from naming import STACKTAP, begin, check, end, shell

# A reset, a C1 control, a right-to-left override, and a bare C1 control after a byte that is not UTF-8.
HARMFUL = [b"\x1bc", b"\xc2\x9b", b"\xe2\x80\xae", b"\xff\x9b"]
MARK = b"".join(HARMFUL) + b"Z"


def on_terminal(*arguments):
    pid, terminal = pty.fork()
    if not pid:
        os.execv(STACKTAP, [STACKTAP, *arguments])
    shown = b""
    with suppress(OSError):
        while piece := os.read(terminal, 65536):
            shown += piece
    os.close(terminal)
    os.waitpid(pid, 0)
    return shown


def shows(title, *arguments):
    """The name must be there, since showing nothing is harmless too."""
    shown = on_terminal(*arguments)
    check(title, (b"Z" in shown, [each for each in (*HARMFUL, b"\xff", b"\x9b") if each in shown]), (True, []))


def handler(title, body, *options, point='function("function*")'):
    script = f'{"global seen" * ("seen" in body)} probe process("./app").{point} {{ {body} }}'
    shows(title, "--target-only", "-c", "./app", *options, "-e", script)


begin()
shell('gcc -g "$SRC/marked.c" -o app')
Path("app").write_bytes(Path("app").read_bytes().replace(b"Q" * len(MARK), MARK))
for point in 'function("function*")', 'function("function*").label("*")', 'statement("function*@*:*")', 'mark("*")':
    shows(f"-L {point}", "-L", f'process("./app").{point}')
for option in "--explain", "-p2", "-t":
    handler(option, "next", option)
for value in "ppfunc()", "pp()", "pn(), probefunc()", "$$parms$", "execname()", "usymdata(uaddr())":
    handler(value, f"println({value})")
handler("a mark", "println($$name, $$provider)", point='mark("*")')
handler("a stack", "print_ubacktrace_fileline()")
handler("a byte at a time", 'for (i = 0; i < strlen(execname()); i++) printf("%c", stringat(execname(), i))')
handler("a global shown at the end", "seen[execname()]++")
handler("a warning", "warn(execname())")
handler("a run-time error", "error(execname())")
handler("a compile error", "println($absent)")

os.mkdir(MARK)
shell("strip -o stripped app")
os.rename(b"stripped", MARK + b"/app")
os.symlink(MARK + b"/app", b"link")
shows("a path in the line about unnamed frames", "-v", "--target-only", "-c", "./link", "-e",
      "probe syscall.getppid { print_ubacktrace_brief() }")
shows("a path in a listing", "-l", 'process("./link").mark("*")')
spell = 'probe begin { for (i = 0; i < 3; i++) printf("%c", stringat("€", i)) exit() }'
check("a harmless character may be printed a byte at a time", on_terminal("-e", spell), "€".encode())
end()

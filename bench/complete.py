"""complete.py STACKTAP TYPED EXPECTED: times one Tab in the REPL, from the key to the completed text."""
import os
import pty
import sys
import time


def await_text(terminal: int, text: str) -> None:
    seen = b""
    while text.encode() not in seen:
        seen += os.read(terminal, 65536)


def main(stacktap: str, typed: str, expected: str) -> None:
    child, terminal = pty.fork()
    if child == 0:
        os.execve(stacktap, [stacktap, "-i"], {**os.environ, "HOME": os.getcwd(), "TERM": "xterm"})
    await_text(terminal, "stacktap> ")
    os.write(terminal, typed.encode())
    await_text(terminal, typed)
    start = time.monotonic_ns()
    os.write(terminal, b"\t")
    await_text(terminal, expected)
    print(f"workload ns: {time.monotonic_ns() - start}", file=sys.stderr)
    os.write(terminal, b"\x15\x04")
    os.waitpid(child, 0)


main(*sys.argv[1:])

#!/usr/bin/env python3
"""On a pseudo-terminal: the prompt, the status line, job control, and a terminal that closes."""
import os
import pty
import re
import select
import shlex
import subprocess
import tempfile
import termios
import time
from pathlib import Path

from lib.tap import STACKTAP, TIMEOUT, done_testing, like, ok


class Terminal:
    def __init__(self, *arguments, program=STACKTAP):
        self.pid, self.descriptor = pty.fork()
        if not self.pid:
            os.execve(program, [program, *arguments],
                      {**os.environ, "HOME": os.getcwd(), "TERM": "xterm", "PS1": "sh> "})
        os.set_inheritable(self.descriptor, False)
        self.unread = ""

    def expect(self, name, keys, pattern):
        os.write(self.descriptor, keys.encode())
        while not re.search(pattern, self.unread, re.S) and select.select([self.descriptor], [], [], TIMEOUT)[0]:
            try:
                self.unread += os.read(self.descriptor, 65536).decode(errors="replace")
            except OSError:
                break
        like(name, self.unread, pattern)
        match = re.search(pattern, self.unread, re.S)
        self.unread = self.unread[match.end():] if match else ""

    def echoes(self):
        return bool(termios.tcgetattr(self.descriptor)[3] & termios.ECHO)

    def await_editing(self):
        deadline = time.monotonic() + TIMEOUT
        while self.echoes() and time.monotonic() < deadline:
            time.sleep(0.01)
        return not self.echoes()

    def close(self, name, keys):
        os.write(self.descriptor, keys.encode())
        like(name, str(os.waitpid(self.pid, 0)[1]), "^0$")


def test_prompt():
    terminal = Terminal("-i", "--suppress-time-limits")
    terminal.expect("a prompt", "", "stacktap> ")
    terminal.expect("a statement", "counter = 6\ncounter * 7\n", r"42\r\n.*> ")
    terminal.expect("history", "\x1b[A\n", r"42\r\n.*> ")
    terminal.expect("Tab completes globals and functions", 'coun\t + strle\t"abcd")\n', r"10\r\n.*> ")
    terminal.expect("a second prompt", "function f() {\n", r"\.\.\. ")
    terminal.expect("Ctrl-C drops the input", "\x03", "stacktap> ")
    terminal.expect("a long statement", 'warn("lo" . "oping"); while (1) counter = 6\n', "looping")
    terminal.expect("is interrupted", "\x03", "interrupted.*stacktap> ")
    terminal.expect("Tab completes probe points", "probe sysca\t.readlinka\t", r"\.readlinka\x07?t")
    terminal.expect("tracepoints", '\x15probe kernel.tr\tsched_swi\t', r'sched_switch"\)')
    terminal.expect("context variables", " { $nex\t", r"\$next")
    terminal.expect("and members", "->real_par\t->tgi\t", "real_parent->tgid")
    terminal.expect("a timer", '\x15probe timer.ms(5) { if (++counter == 8) println("tick", "ed") }\n',
                    r"\n.*stacktap> ")
    terminal.expect("runs", 'probe end { println("en", "ded") }\nrun\n', "ticked")
    terminal.expect("until Ctrl-C", "\x03", "ended.*stacktap> ")
    terminal.expect("also in the background", "counter = 0\nstart\n", "running> .*ticked")
    terminal.expect("where it can be looked at", "1000 + (counter >= 8)\n", r"1001\r\n.*running> ")
    terminal.expect("Ctrl-C stops that too", "\x03", "ended.*stacktap> ")
    terminal.close("Ctrl-D leaves", "\x04")
    terminal = Terminal("-i")
    terminal.expect("a prompt again", "", "stacktap> ")
    terminal.expect("history is kept", "\x1b[A", r"1000 \+")
    terminal.close("quit leaves", "\x15quit\n")


def test_status_line():
    piped = subprocess.Popen([STACKTAP, "-T", "1.1", "-e", 'probe end { println("ended") }'], text=True,
                             stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    quitting = Terminal("-c", 'ulimit -c 0; exec "$0" -e "probe end { }"', STACKTAP, program="/bin/sh")
    terminal = Terminal("-e", 'probe end { println("ended") }')
    terminal.expect("a terminal has a status line", "", r"elapsed, 0 events, 0 lost")
    terminal.expect("which goes before the end probes print", "\x03", r"\x1b\[r.*ended")
    os.waitpid(terminal.pid, 0)
    quitting.expect("another", "", "elapsed")
    quitting.expect("goes at Ctrl-\\", "\x1c", r"\x1b\[r")
    like("which quits as usual", str(os.WTERMSIG(os.waitpid(quitting.pid, 0)[1])), "^3$")
    like("a pipe has none", piped.communicate()[0], "^ended\n$")


def test_job_control():
    """dash leaves the terminal's modes as a job left them."""
    terminal = Terminal("-i", program="/bin/dash")
    terminal.expect("a shell", "", "sh> ")
    terminal.expect("starts the prompt", f"{shlex.quote(STACKTAP)} -i\n", "stacktap> ")
    terminal.expect("Ctrl-Z suspends it", "\x1a", r"Stopped  .*sh> ")
    ok("and gives the terminal back", terminal.echoes())
    terminal.expect("fg", "fg\n", r"stacktap.* -i")
    ok("takes it again", terminal.await_editing())
    terminal.expect("and the prompt goes on", "6 * 7\n", r"42\r\n.*> ")
    terminal.expect("until it is left", "\x04", "sh> ")
    terminal.close("and the shell too", "exit\n")


def test_hang_up():
    script = 'global n probe timer.ms(1) { if (!n++) println("li" . "ve") } probe end { system("echo ran >>ends") }'
    terminal = Terminal("-e", script, "--record", "closed.db")
    terminal.expect("a run", "", "live")
    prompt = Terminal("-i")
    prompt.expect("and one at the prompt", f"{script}\nstart\n", r"live\r")
    for each in terminal, prompt:
        os.close(each.descriptor)
        os.waitpid(each.pid, 0)
    like("each run end once when their terminal closes", Path("ends").read_text(), r"^ran\nran\n\Z")
    ok("and the recording is written", Path("closed.db").exists())


with tempfile.TemporaryDirectory() as work:
    os.chdir(work)
    test_prompt()
    test_status_line()
    test_job_control()
    test_hang_up()
done_testing()

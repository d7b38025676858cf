#!/usr/bin/env python3
"""stacktap -i, from a pipe and through a pseudo-terminal; and the status line, which needs one too."""
import os
import pty
import re
import select
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parent
STACKTAP = os.path.abspath(os.environ.get("STACKTAP", TESTS.parent / "build/stacktap"))
TIMEOUT = int(os.environ.get("TEST_TIMEOUT", 120))
results = []


def like(name, text, pattern):
    results.append(bool(re.search(pattern, text, re.S)))
    print(f"{'ok' if results[-1] else 'not ok'} {len(results)} - {name}", flush=True)
    if not results[-1]:
        print(f"# wanted {pattern!r}\n# got {text[-3000:]!r}", file=sys.stderr)


def stacktap(*arguments, text=""):
    """Both streams, and the status if it is not 0."""
    done = subprocess.run([STACKTAP, *arguments], input=text, text=True, timeout=TIMEOUT, check=False,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return done.stdout + (f"status {done.returncode}" if done.returncode else "")


def piped(name, text, expected, *arguments):
    """In `expected`, ... stands for anything."""
    like(name, stacktap("-i", *arguments, text=text), "^" + re.escape(expected).replace(r"\.\.\.", ".*") + r"\Z")


class Terminal:
    def __init__(self, *arguments):
        self.pid, self.descriptor = pty.fork()
        if not self.pid:
            os.execve(STACKTAP, [STACKTAP, *arguments], {**os.environ, "HOME": os.getcwd(), "TERM": "xterm"})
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

    def close(self, name, keys):
        os.write(self.descriptor, keys.encode())
        like(name, str(os.waitpid(self.pid, 0)[1]), "^0$")


def test_pipe():
    piped("variables last", "x = 6\nprintln(x * 7)\nx * 7", "42\n42\n")
    piped("types last", 's = ""\nprintln("<", s, ">")\ns .= "a=b"\ns\ns == "a=b"\n', "<>\na=b\n1\n")
    piped("an error loses nothing", 'x = 6\nx +* 1\nx = "s"\ny = nonsense()\nx / 0\nx\nlist\n',
          "...error...error...unknown function...division by 0...\n6\n  1  global x\n")
    piped("definitions span lines, and are replaced",
          "function f(n)\n{\n  return n + 1\n}\nf(1)\nfunction f(n) { return n + 2 }\nf(1)\n", "2\n3\n")
    piped("statements span lines", "for (i = 1; i <= 3; i++) {\n  a[i] = i * i\n}\na\nlist\n",
          "a[3] = 9\na[2] = 4\na[1] = 1\n  1  global a\n")
    piped("an unfinished input is reported", "if (1) {\n", "...error...")
    piped("aggregates last, and have a histogram", "h <<< 1\nh <<< 9\nh\n@hist_log(h)\n",
          "h @count=2 @min=1 @max=9 @sum=10 @avg=5\nvalue |...\n    8 |@...")
    piped("a histogram is never made up", "h <<< 1\n@hist_linear(h, 0, 10, 1)\n@count(h)\n", "...histogram...\n1\n")
    piped("macros", "@define twice(x) %( 2 * @x %)\n@twice(4)\n@define twice(x) %( @x + @x + 1 %)\n@twice(4)\n", "8\n9\n")
    piped("definitions can be removed", "global a = 1, b = 2\nprobe begin { }\nremove a\nremove 2\nlist\nremove z\n",
          "...  1  global b = 2\nstacktap: nothing has...")
    piped("a variable may have a command's name", "start = 5\nstart + 1\nstart\n", "6\n5\n")
    piped("probes run against a command", 'n = 40\nprobe end { n += 2 }\nrun echo hello\nn\nrun -c "echo again"\nn\n',
          "hello\n42\nagain\n44\n")
    piped("globals can be changed during a run", 'n = 1\nprobe end { println(n) }\nstart\nn = 7\nstop\n', "7\n")
    piped("also aggregates", "global h\nprobe end { print(@hist_linear(h, 0, 2, 1)) }\nstart\nh <<< 1\nstop\n",
          "value ...\n    1 |@ ...")
    piped("save", 'word = "a\\"b"\nprobe oneshot { println(word) }\nsave saved.stp\n', "")
    like("writes a script", stacktap("saved.stp"), '^a"b\n$')
    piped("which load reads", "load saved.stp\nload saved.stp\nrun\n", 'a"b\n')
    piped("and so does the command line", "run\nword\n", "c\nc\n", "saved.stp", "-G", "word=c")
    piped("help", "help strlen\nhelp run\n", "strlen:long...run [TARGET]...")
    stacktap("--record", "run.db", "-e", 'global a probe oneshot { a["k"] <<< 3 } probe end { println(@sum(a["k"])) }')
    piped("a recording opens", 'open run.db\n@sum(a["k"])\n', "global a\n3\n")


def test_stacks():
    subprocess.run(["cc", "-O2", "-o", "spin", TESTS / "workloads/spin_in_call.c"], check=True)
    piped("stacks outlive their run",
          "global s\nprobe timer.profile { s[ubacktrace()] <<< 1 }\nrun ./spin 60\nremove 2\ns\n",
          "...s[stack] @count=... : spin+... : call_spin+... : main+...")
    piped("a second profile starts afresh",
          "global s, n\nprobe syscall.exit_group { s[ubacktrace()]++; n++ }\nrun ./spin 1\nrun ./spin 1\nn\n", "1\n")
    piped("kernel handlers' globals can be seen, and cleared, as they run",
          "global n\nprobe syscall.exit_group { n++ }\nstart ./spin 1; echo >ended; exec sleep 600\n"
          'system("until [ -e ended ]; do sleep 0.01; done")\nn\nn = 10\nstop\nn\n', "1\n10\n")


def test_terminal():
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
    terminal.expect("a timer", '\x15probe timer.ms(5) { if (++counter == 8) println("tick", "ed") }\n', r"\n.*stacktap> ")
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
    terminal = Terminal("-e", 'probe end { println("ended") }')
    terminal.expect("a terminal has a status line", "", r"elapsed, 0 events, 0 lost")
    terminal.expect("which goes before the end probes print", "\x03", r"\x1b\[r.*ended")
    os.waitpid(terminal.pid, 0)
    like("a pipe has none", stacktap("-T", "1.1", "-e", 'probe end { println("ended") }'), "^ended\n$")


with tempfile.TemporaryDirectory() as work:
    os.chdir(work)
    test_pipe()
    test_terminal()
    test_status_line()
    if os.geteuid() == 0:
        test_stacks()
print(f"1..{len(results)}")
sys.exit(not all(results))

#!/usr/bin/env python3
"""stacktap -i, from a pipe."""
import os
import re
import subprocess
import tempfile
from pathlib import Path

from lib.tap import STACKTAP, TESTS, TIMEOUT, done_testing, like


def stacktap(*arguments, text=""):
    """Both streams, and the status if it is not 0."""
    done = subprocess.run([STACKTAP, *arguments], input=text, text=True, timeout=TIMEOUT, check=False,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return done.stdout + (f"status {done.returncode}" if done.returncode else "")


def piped(name, text, expected, *arguments):
    """In `expected`, ... stands for anything."""
    like(name, stacktap("-i", *arguments, text=text), "^" + re.escape(expected).replace(r"\.\.\.", ".*") + r"\Z")


def test_pipe():
    piped("variables last", "x = 6\nprintln(x * 7)\nx * 7", "42\n42\n")
    piped("types last", 's = ""\nprintln("<", s, ">")\ns .= "a=b"\ns\ns == "a=b"\n', "<>\na=b\n1\n")
    piped("the library's globals keep their types", 'discard(1)\nspeculate(1, "held\\n")\ncommit(1)\n'
          "@this1 = 5\nstrlen(@this1)\n", "held\n...type mismatch...")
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
    piped("macros", "@define twice(x) %( 2 * @x %)\n@twice(4)\n@define twice(x) %( @x + @x + 1 %)\n@twice(4)\n",
          "8\n9\n")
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


def test_messages():
    earlier = "global a, b\nfunction f(n) {\n  return 1 / n\n}\n"
    piped("a mistake is placed in what was typed", earlier + "a = nonsense()\n",
          "<input>:1:5: error: unknown function 'nonsense'\n    1 | a = nonsense()\n      |     ^~~~~~~~\n...")
    piped("so is a failure", earlier + 'if (1) {\n  error("oops")\n}\n',
          "<input>:2:3: error: oops\n    2 |   error(...")
    piped("also in an earlier definition", earlier + "f(0)\n",
          "<input>:2:...division by 0\n    2 |   return 1 / n\n...")
    piped("and in a run", earlier + 'probe begin { error("oops") }\nrun\n', "<input>:1:15: error: oops\n...")
    Path("faulty.stp").write_text('# A comment.\nglobal c\n\nprobe begin { error("oops") }\n')
    piped("or in the file that it came from", earlier + "load faulty.stp\nrun\n", "faulty.stp:4:15: error: oops\n...")
    Path("broken.stp").write_text("\n\nprobe begin { nonsense() }\n")
    piped("which is so on the command line too", "", "broken.stp:3:15: error...status 1", "broken.stp")
    piped("as it is for -E", "run\n", "<-E>:1:18: error: 7\n...", "-e", '@define seven %( "7" %)',
          "-E", "probe begin(1) { error(@seven) }")
    Path("typed.stp").write_text('\nglobal other, text = "a"\n')
    piped("a global is cited where it was declared", "load typed.stp\ntext = 1\n", "...\ntyped.stp:2:22: note: ...")
    piped("one that a macro declares lasts",
          "@define n %( 5 %) @define g %( global x %) @g global y = @n\nx = 1\nx + y",
          "6\n")
    piped("an unknown word is not passed over", "q\n", "stacktap: there is no variable or command 'q'...")
    piped("an option that a run would ignore is refused", 'probe begin { print(1) }\nrun -T 1 --export a.svg\n',
          "stacktap: --export FILE cannot be given here...")
    piped("a BOM and CRLF change nothing", "\ufeffglobal x = 6\r\nx * 7\r\n", "42\n")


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


with tempfile.TemporaryDirectory() as work:
    os.chdir(work)
    test_pipe()
    test_messages()
    if os.geteuid() == 0:
        test_stacks()
done_testing()

"""Run a workload under stacktap, and read the stacks that it prints."""
import re
import shlex

from .shell import Failure, run
from .stacks import Stack, plain

KERNEL_ADDRESSES = 1 << 63

STACKTAP_SCRIPT = (
    "global s probe timer.profile.freq.hz($1) "
    "{ s[backtrace(), ubacktrace()] <<< 1 } "
    "probe end { foreach ([k,u] in s) "
    r'{ print_stack(k) print_ustack(u) printf("\t%d\n", @count(s[k,u])) } }'
)
STAP_FRAME = re.compile(
    r" +0x(?P<address>[0-9a-f]+)"
    r"(?: : (?P<name>.+?)(?:\+0x[0-9a-f]+(?:/0x[0-9a-f]+)?| \(inlined\)))?"
    r"(?: \[(?P<module>.*)\])?(?: \(inexact\))?"
)
STAP_CUT = re.compile(r" +\(truncated: .*\)")
STAP_COUNT = re.compile(r"\t(\d+)")


def parse_stacktap(text):
    stacks, stack = [], Stack()
    for line in filter(str.strip, text.split("\n")):
        if count := STAP_COUNT.fullmatch(line):
            stack.count = int(count[1])
            stacks.append(stack)
            stack = Stack()
        elif STAP_CUT.fullmatch(line):
            if stack.kernel and not stack.user and not stack.kernel_cut:
                stack.kernel_cut = True
            else:
                stack.user_cut = True
        elif frame := STAP_FRAME.fullmatch(line):
            address = int(frame["address"], 16)
            if frame["module"] == "kernel" or address >= KERNEL_ADDRESSES and not stack.user:
                if stack.user:
                    raise Failure(f"kernel frame below a user frame: {line!r}")
                stack.kernel.append(plain(frame["name"]))
            else:
                if not stack.user:
                    stack.pc = address
                stack.user.append(plain(frame["name"]))
        else:
            raise Failure(f"output line not understood: {line!r}")
    if stack != Stack():
        raise Failure("output ends with frames that have no count")
    return stacks


def profile(stacktap, command, workdir, out, rate):
    run([stacktap, "--target-only", "-o", out, "-c", shlex.join(command), "-e", STACKTAP_SCRIPT, rate], workdir)
    if not out.exists():
        raise Failure("no output file was written")
    return parse_stacktap(out.read_text(errors="replace"))

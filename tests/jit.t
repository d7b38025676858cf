#!/usr/bin/env -S python3 -B
"""Names for JIT code, from jitdump files and perf maps."""
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "lib"))
from naming import SOURCES, begin, check, end, line_of, shell, trace


def profile(probe, *command, more=""):
    """Each stack's frames and count, in the order first seen; then stderr."""
    script = f"""
        global stacks
        probe {probe} {{ stacks[ubacktrace()] <<< 1 }}
        {more}
        probe end {{
            println(target())
            foreach (s in stacks) printf("%s\\t%d\\n", sprint_stack_fileline(s), @count(stacks[s]))
        }}"""
    out, err = trace(script, command)
    pid, text = out.split("\n", 1)
    Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    stacks = re.findall(r"(.*?)\t(\d+)\n", text, re.S)
    return [([line.partition(" : ")[2] for line in frames.splitlines()], int(count)) for frames, count in stacks], err


def scene(name, more=""):
    stacks, err = profile("syscall.getppid", sys.executable, "-S", SOURCES / "jit.py", name, more=more)
    return sorted((frames[0], count) for frames, count in stacks), err


def names_until(name, wanted):
    """For a scene that goes on for ever."""
    stop = f'probe timer.ms(10) {{ foreach (s in stacks) if (isinstr(sprint_stack(s), "{wanted}")) exit() }}'
    return {frame for frame, _ in scene(name, stop)[0]}


def hottest(*command):
    stacks, _ = profile("timer.profile", *command)
    counts = Counter()
    for frames, count in stacks:
        counts[re.sub(r"\+0x\w+/0x\w+", "", frames[0]) if frames else ""] += count
    del counts[""]
    return "\n".join(name for name, _ in counts.most_common(3))


begin()
EXACT = [("", 1), ("long+0x6f/0x71 at toy.js:12", 1), ("reused+0xb/0xd at toy.js:20", 2),
         ("short+0xb/0xd at toy.js:2", 1), ("short+0xb/0xd at toy.js:2", 3)]  # fmt: skip
check("JIT samples attributed 64 bytes off: exact names, offsets and lines, across a move and a reuse",
      scene("adjacent")[0], EXACT)
check("JIT samples attributed 64 bytes off: V8's shifted lines", scene("like_v8")[0], EXACT)
check("a running JIT that holds records back is named only where its code has not changed",
      scene("buffered", "probe syscall.getpgid { exit() }")[0], [("", 1), ("kept+0xb/0xd", 1)])
KILL = """global done probe syscall.getpgid { done = 1 }
          probe timer.ms(10) { if (done == 1 && done++) system(sprintf("kill -USR1 %d", target())) }"""
check("and so is one that was killed", scene("buffered", KILL)[0], [("", 1), ("kept+0xb/0xd", 1)])
for kind in "fifo", "device", "linked", "truncated":
    check(f"a jitdump that is then {kind} gives its own name or none",
          scene(f"{kind}_dump")[0] in ([("own+0xb/0xd", 1)], [("", 1)]), True)

check("a perf map written at exit", scene("perf_map")[0],
      [("", 1), ("last+0xb/0xd", 1), ("two words\\x1b[2J+0xb/0xd", 1)])
check("a perf map does not give a sample the name of later code", scene("reused_map")[0][0][0], "")
check("but names the samples that come after the reuse", names_until("stale_map", "second"), {"", "second+0xb/0xd"})
check("a perf map whose writer held entries back names nothing", scene("buffered_map")[0], [("", 1)])
check("a perf map is not that of an earlier program with the pid", scene("successor_map")[0],
      [("", 1), ("successor+0xb/0xd", 2)])
check("a link for /tmp is followed in the process's own root", names_until("linked_tmp", "inside"), {"inside+0xb/0xd"})
UNUSED_MAPS = {"old": "older than the process", "foreign": "of another user", "linked": "that is a symbolic link",
               "hard_linked": "that is a hard link to another user's", "fifo": "that is a FIFO",
               "device": "that is a device"}  # fmt: skip
for kind, title in UNUSED_MAPS.items():
    frames, errors = scene(f"{kind}_map")
    check(f"a perf map {title} is not used", (frames, "no perf map" in errors), ([("", 1)] * 3, True))

node = ["node", "--allow-natives-syntax", "--single-threaded", "--no-turbo-inlining"]
line = rf" at \S*spin.js:{line_of('spin.js', 'at scramble')}"
if int(subprocess.check_output(["node", "--version"])[1:].split(b".")[0]) < 20:
    line = f"({line})?"  # older ones write freed memory in place of the file's name, which spoils the record
check("node's jitdump", hottest(*node, "--perf-prof", SOURCES / "spin.js"), re.compile(rf"\*scramble \S+{line}$", re.M))
check("node's perf map", hottest(*node, "--perf-basic-prof", SOURCES / "spin.js"), re.compile(r"\*scramble "))
shell('javac -J-XX:TieredStopAtLevel=1 -d . "$SRC/Spin.java"')
java = ["java", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-XX:+PreserveFramePointer"]
check("Java's perf map", hottest(*java, "-cp", ".", "Spin"), re.compile(r"Spin\.scramble\(int\)"))
end()

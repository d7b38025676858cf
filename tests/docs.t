#!/usr/bin/env python3
"""Runs the commands in the README and the lessons, and compares what they print with what the page shows.

In a `console` block, "$ " starts a command and "stacktap> " a line of its input. The lines shown must be printed, in
that order, and no others unless "..." stands for them. In a `console varies` block the numbers, paths and bars may
differ. A `stp` block whose first line is "# NAME.stp" is saved under that name.
"""
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from lib.tap import STACKTAP, TESTS, TIMEOUT, done_testing, ok

ROOT = TESTS.parent
PAGES = ["README.md", "docs/tutorial.md", "docs/coming-from.md"]


def blur(line):
    line = re.sub(r"\[/[^]]*\]|0x[0-9a-f]+|\d+(\.\d+)?", "N", line)
    return " ".join(re.sub(r"\|@*", "| ", line).split())


def agrees(shown, printed, varies):
    tidy = blur if varies else str.rstrip
    pattern = "".join(r"(?:.*\n)*?" if line == "..." else re.escape(tidy(line)) + r"\n" for line in shown)
    return bool(re.fullmatch(pattern, "".join(tidy(line) + "\n" for line in printed.splitlines())))


def run_command(entry, varies):
    command, *lines = entry.splitlines()
    while command.count("'") % 2 or command.endswith("\\"):
        command += "\n" + lines.pop(0)
    typed = [line.removeprefix("stacktap> ") + "\n" for line in lines if line.startswith("stacktap> ")]
    shown = [line for line in lines if not line.startswith("stacktap> ")]
    done = subprocess.run(["bash", "-o", "pipefail", "-c", command.replace("sudo ", "")], input="".join(typed),
                          text=True, timeout=TIMEOUT, check=False, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    expected_status = int(any("error:" in line for line in shown))
    ok(command, done.returncode == expected_status and agrees(shown, done.stdout, varies),
       f"{done.stdout}status {done.returncode}")


def check_build_commands(block):
    """They cannot run inside the suite that they start; CI or another test runs each."""
    runners = "".join((ROOT / name).read_text() for name in (".ci/run", "tests/install.t"))
    for command in re.split(r"\n|&&", re.sub(r"#.*|sudo ", "", block)):
        command = command.strip()
        if command == "make demo":
            recipe = subprocess.run(["make", "-snC", ROOT, "-o", "all", "-o", "build/primes", "demo"],
                                    env={**os.environ, "MAKEFLAGS": ""}, text=True, capture_output=True, check=True)
            line = recipe.stdout.replace("tools/as-root", "sudo").strip()
            ok("make demo is the command that the README shows", f"$ {line}\n" in (ROOT / "README.md").read_text(),
               line)
        elif command:
            ok(command, command in runners, "nothing runs it")


def run_page(page):
    text = page.read_text()
    for kind, block in re.findall(r"(?ms)^```([^\n]*)\n(.*?)^```$", text):
        name = re.match(r"# (\w+\.stp)", block)
        if kind == "stp" and name:
            Path(name[1]).write_text(block)
        elif kind == "stp":
            ok("the script shown is the demo's", block == (ROOT / "docs/demo/profile.stp").read_text())
        elif kind == "sh":
            check_build_commands(block)
        elif "$ sudo " in block and os.geteuid() != 0:
            print("# skipped, for want of root:", block.splitlines()[0])
        else:
            for entry in re.split(r"(?m)^\$ ", block)[1:]:
                run_command(entry, "varies" in kind)


def leads_somewhere(path, anchor):
    if not anchor or not path.exists():
        return path.exists()
    headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
    return anchor in (re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)


def check_links():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    broken = [f"{page.name}: {link} {anchor}" for page in pages
              for link, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text())
              if not leads_somewhere(page.parent / link if link else page, anchor)]
    ok("every link in the manual leads to a file and a heading", not broken, "\n".join(broken))


with tempfile.TemporaryDirectory() as work:
    os.chdir(work)
    shutil.copytree(ROOT / "docs/demo", "docs/demo")
    os.mkdir("build")
    os.symlink(STACKTAP, "build/stacktap")
    shutil.copy(Path(STACKTAP).parent / "primes", "build")
    os.environ["PATH"] = f"{work}/build:{os.environ['PATH']}"
    for path in PAGES:
        run_page(ROOT / path)
check_links()
done_testing()

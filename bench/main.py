"""Prints a Markdown table of stacktap beside its peers. Needs root, bpftrace and perf, and a quiet machine."""
import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Optional

import headline
import wide
from measure import GATE, Row, measure
from tools import Tools

COLUMNS = ("stacktap", "bpftrace", "perf", "floor")
TRACEFS = "/sys/kernel/tracing"


def enter_private_tracefs() -> None:
    """The peers need tracefs. It is mounted where only this run sees it."""
    if not os.path.ismount(TRACEFS):
        os.execvp("unshare", ["unshare", "--mount", "--propagation", "private", "sh", "-c",
                              f'mount -t tracefs none {TRACEFS} && exec "$@"', "sh", sys.executable, "-B", *sys.argv])


def describe_machine() -> str:
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    versions = (subprocess.run([tool, "--version"], check=True, capture_output=True, text=True).stdout.strip()
                for tool in ("bpftrace", "perf"))
    return f"{model}, {os.cpu_count()} CPUs, Linux {os.uname().release}; {', '.join(versions)}"


def verdict(row: Row, figures: dict[str, Optional[float]]) -> str:
    ours = figures["stacktap"]
    peers = [figure for name in ([row.peer] if row.peer else COLUMNS[1:3]) if (figure := figures.get(name)) is not None]
    if ours is None or not peers or not row.goal:
        return ""
    if ours <= 0 or min(peers) <= 0:
        return "within the noise"
    lead = min(peers) / ours
    return f"{lead:.1f}x (goal {row.goal:g}x{'' if lead >= row.goal else ', missed'})"


def cell(figures: dict[str, Optional[float]], name: str) -> str:
    figure = figures.get(name)
    if figure is None:
        return "not whole" if name in figures else ""
    return f"{figure:,.1f}" if abs(figure) < 100 else f"{figure:,.0f}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*",
                        help="run only the rows, of either set, whose names match these regular expressions")
    parser.add_argument("--wide", action="store_true", help="run the wide set, not the headline one")
    parser.add_argument("--list", action="store_true", help="print the rows' names")
    parser.add_argument("--runs", type=int, default=7, help="how many runs each median is of")
    parser.add_argument("--build", type=Path, default=Path("build"))
    options = parser.parse_args()
    tools = Tools(options.build.resolve())
    if options.names:
        rows = [row for row in headline.rows(tools) + wide.rows(tools)
                if any(re.search(name, row.name) for name in options.names)]
    else:
        rows = (wide if options.wide else headline).rows(tools)
    if options.list:
        print(*(row.name for row in rows), sep="\n")
        return 0
    if not rows or options.runs < 1:
        parser.error("nothing to run; see --list")
    if os.geteuid() != 0 or not shutil.which("bpftrace") or not shutil.which("perf"):
        parser.error("this needs root, and the packages bpftrace and linux-perf")
    enter_private_tracefs()

    print(f"{describe_machine()}; medians of {options.runs} runs\n")
    print(f"| Row | Unit | {' | '.join(COLUMNS)} | Lead |\n|---|---|{'---:|' * len(COLUMNS)}---|", flush=True)
    is_whole = True
    # Not in /tmp, which may be in memory: a recipe needs a disk.
    with tempfile.TemporaryDirectory(dir=tools.build / "bench") as directory:
        os.chdir(directory)
        os.mkfifo(GATE)
        for row in rows:
            figures = measure(row, options.runs, tools.build / "bench/timed")
            is_whole &= figures["stacktap"] is not None
            cells = " | ".join(cell(figures, name) for name in COLUMNS)
            print(f"| {row.name} | {row.unit} | {cells} | {verdict(row, figures)} |", flush=True)
    return 0 if is_whole else 1


sys.exit(main())

"""What a row of the benchmark is, and how it is measured."""
import os
import re
import signal
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Callable, Optional

TIME_LIMIT_SECONDS = 300
GATE = "gate"


class Metric(Enum):
    WALL = "ms"
    CPU = "ms of CPU"  # of the tracer and its target together
    MEMORY = "MB at peak"
    MAPS = "MB of maps"
    ADDED = "ns added per event"  # to the workload's own time
    REPORTED = "ms to answer"  # as the command reports it, or else its wall time


@dataclass
class Result:
    out: str
    err: str
    wall_ns: int
    cpu_ns: int
    peak_kb: int

    def reported(self, name: str) -> Optional[int]:
        match = re.search(rf"{name}: (\d+)", self.err)
        return int(match[1]) if match else None


Check = Callable[[Result], bool]


@dataclass
class Tool:
    name: str
    command: list[str]
    is_whole: Check
    environment: dict[str, str] = field(default_factory=dict)
    # With this, the command's target reads the FIFO named GATE, and this runs meanwhile, untraced.
    beside: Optional[list[str]] = None


@dataclass
class Row:
    name: str
    metric: Metric
    tools: list[Tool]
    goal: float = 1  # how many times better than the peer
    peer: Optional[str] = None  # the best of them, if none is named
    events: int = 1
    prepare: Callable[[], object] = lambda: None

    @property
    def unit(self) -> str:
        has_bare = any(tool.name == "bare" for tool in self.tools)
        return self.metric.value + (" added" if has_bare and self.metric is Metric.CPU else "")


def run_beside(command: list[str], tracer: "subprocess.Popen[bytes]") -> str:
    """The FIFO opens once the tracer's target runs, which is when its probes are live."""
    while tracer.poll() is None:
        try:
            gate = os.open(GATE, os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            time.sleep(0.01)
            continue
        report = subprocess.run(command, check=True, stderr=subprocess.PIPE, text=True).stderr
        os.close(gate)
        return report
    return ""


def run_once(tool: Tool, timed: Path) -> Optional[Result]:
    """None unless the tool succeeded and its output is whole."""
    with open("out", "wb") as out, open("err", "wb") as err:
        process = subprocess.Popen([str(timed), "times", *tool.command], stdin=subprocess.DEVNULL, stdout=out,
                                   stderr=err, env={**os.environ, **tool.environment}, start_new_session=True)
        try:
            report = run_beside(tool.beside, process) if tool.beside else ""
            process.wait(TIME_LIMIT_SECONDS)
        except subprocess.TimeoutExpired:
            report = "timed out"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
    output, messages = (Path(name).read_text(errors="replace") for name in ("out", "err"))
    if process.returncode == 0:
        result = Result(output, messages + report, *map(int, Path("times").read_text().split()))
        if tool.is_whole(result):
            return result
    ending = output[-200:] + messages[-300:] + report
    print(f"{tool.name}: not whole (status {process.returncode}): {ending!r}", file=sys.stderr)
    return None


def figure(row: Row, result: Result) -> float:
    inner_ns = result.reported("workload ns")
    return {
        Metric.WALL: result.wall_ns / 1e6,
        Metric.CPU: result.cpu_ns / 1e6,
        Metric.MEMORY: result.peak_kb / 1024,
        Metric.MAPS: (result.reported("map bytes") or 0) / 2**20,
        Metric.ADDED: (inner_ns or 0) / row.events,
        Metric.REPORTED: (inner_ns or result.wall_ns) / 1e6,
    }[row.metric]


def measure(row: Row, runs: int, timed: Path) -> dict[str, Optional[float]]:
    """Each tool's median; None if fewer than half of its runs were whole. The tool "bare" is taken off the others."""
    row.prepare()
    figures: dict[str, list[float]] = {tool.name: [] for tool in row.tools}
    for turn in range(runs):
        first = turn % len(row.tools)
        for tool in row.tools[first:] + row.tools[:first]:
            result = run_once(tool, timed)
            if result:
                figures[tool.name].append(figure(row, result))
    bare = statistics.median(figures.pop("bare", [0]))
    return {name: statistics.median(found) - bare if 2 * len(found) >= runs else None
            for name, found in figures.items()}

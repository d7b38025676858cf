"""How each tool is run, and checks on what it prints. Every probe is confined to the workload."""
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from measure import Check, Result, Tool

GETPPID = "tracepoint:syscalls:sys_enter_getppid"


def ran(result: Result) -> bool:
    return result.reported("workload ns") is not None


def prints(pattern: str, times: int = 1) -> Check:
    return lambda result: len(re.findall(pattern, result.out, re.M)) == times


def prints_at_least(pattern: str, times: int = 1) -> Check:
    return lambda result: len(re.findall(pattern, result.out, re.M)) >= times


def both(first: Check, second: Check) -> Check:
    return lambda result: first(result) and second(result)


def succeeds(_: Result) -> bool:
    return True


@dataclass
class Tools:
    build: Path

    @property
    def binary(self) -> str:
        return str(self.build / "stacktap")

    def workload(self, mode: str, count: int, frame_pointers: bool = False) -> list[str]:
        return [str(self.build / ("bench/workload-fp" if frame_pointers else "bench/workload")), mode, str(count)]

    def stacktap(self, arguments: list[str], target: list[str], is_whole: Check) -> Tool:
        confined = ["--target-only", "-c", shlex.join(target)] if target else []
        return Tool("stacktap", [self.binary, *confined, *arguments],
                    lambda result: not re.search(r"\b(lost|skipped|dropped)\b", result.err) and is_whole(result))

    def script(self, text: str, target: list[str], is_whole: Check) -> Tool:
        return self.stacktap(["-e", text], target, is_whole)

    def floor(self, hook: str, target: list[str]) -> Tool:
        return Tool("floor", [str(self.build / "bench/floor"), hook, *target], succeeds)


def bare(target: list[str]) -> Tool:
    return Tool("bare", target, succeeds)


def bpftrace(text: str, target: list[str], is_whole: Check, **settings: int) -> Tool:
    """`settings` are its BPFTRACE_* variables."""
    return Tool("bpftrace", ["bpftrace", *(["-c", " ".join(target)] if target else []), "-e", text],
                lambda result: "Lost " not in result.out + result.err and is_whole(result),
                {f"BPFTRACE_{name}": str(value) for name, value in settings.items()})


def perf_record(options: str, target: list[str]) -> str:
    return f"perf record --quiet --no-buildid-cache --no-bpf-event {options} -- {shlex.join(target)}"


def perf(options: str, target: list[str], is_whole: Check) -> Tool:
    return Tool("perf", ["sh", "-c", f"{perf_record(options, target)} && perf script --no-inline"], is_whole)

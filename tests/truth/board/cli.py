"""The command line of `score`."""
import argparse
import os
import runpy
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from .build import SOURCES, build
from .judge import HZ, Result, judge
from .ledger import perf_map_path, read_ledger
from .shell import Failure
from .tracer import profile

TRIES = 3
EMULATED_HZ = 199  # at the full rate, an emulated processor does little but take samples


def score_case(case, stacktap, rate):
    with tempfile.TemporaryDirectory(prefix="truth-") as top:
        workdir = Path(top, "run")
        try:
            shutil.copytree(build(case), workdir)  # workloads destroy their own files
            command = shlex.split(case.run)
            if case.script:
                (workdir / "run.sh").write_text(case.script + "\n")
                command = ["sh", "-e", "run.sh"]
            if "/" not in command[0]:
                command[0] = shutil.which(command[0])
            stacks = profile(stacktap, command, workdir, Path(top, "stacks.txt"), rate)
            return judge(case, read_ledger(workdir / "ledger", case), stacks)
        except Failure as failure:
            return Result(case.name, problems=[str(failure)])
        finally:
            if case.writes_perf_map:
                for phase in read_ledger(workdir / "ledger", case).values():
                    for pid in phase.pids:
                        perf_map_path(pid).unlink(missing_ok=True)


def score_patiently(case, stacktap):
    """A busy machine can leave a run short of samples by chance. Any other problem stands at once."""
    for _ in range(TRIES):
        result = score_case(case, stacktap, HZ)
        if not result.problems or not all(problem.startswith("too few samples") for problem in result.problems):
            break
    return result


def print_result(number, result):
    numbers = f"{result.right} of {result.hot} hot samples right, {result.wrong} wrong"
    print("ok" if result.status == "pass" else "not ok", number, f"- {result.case}: {numbers}", flush=True)
    for remark in result.problems + result.examples:
        print(f"# {result.case}: {remark}", file=sys.stderr if result.problems else sys.stdout, flush=True)


def argument_parser():
    parser = argparse.ArgumentParser(description="Score stacktap on stacks known by construction. Prints TAP.")
    parser.add_argument("--list", action="store_true", help="describe the cases and stop")
    parser.add_argument("--build", action="store_true", help="build the cases and stop")
    parser.add_argument("--names-only", action="store_true", help="fail only for a wrong name, or no right one")
    parser.add_argument("names", metavar="CASE", nargs="*")
    return parser


def main():
    parser = argument_parser()
    options = parser.parse_intermixed_args()
    known = {case.name: case for case in runpy.run_path(str(SOURCES / "cases.py"))["CASES"]}
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no such case: {', '.join(unknown)}")
    cases = [known[name] for name in options.names or known]
    if options.list or options.build:
        for case in cases:
            print(f"{case.name:<20} {build(case) if options.build else case.about}")
        return 0
    if os.geteuid():
        print("1..0 # SKIP loading BPF needs root")
        return 0

    stacktap = os.path.abspath(os.environ.get("STACKTAP", SOURCES.parents[2] / "build/stacktap"))
    print(f"1..{len(cases)}")
    results = []
    for case in cases:
        result = score_case(case, stacktap, EMULATED_HZ) if options.names_only else score_patiently(case, stacktap)
        if options.names_only and result.right and not result.wrong:
            result.status, result.problems = "pass", []
        results.append(result)
        print_result(len(results), result)
    passed = sum(result.status == "pass" for result in results)
    misnamed = sum(result.wrong > 0 for result in results)
    print(f"# {passed} of {len(results)} cases pass, {misnamed} with wrong names")
    return 0 if passed == len(results) else 1

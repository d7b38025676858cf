"""The rows that have goals."""
from measure import Metric, Row, Tool
from tools import GETPPID, Tools, bare, both, bpftrace, perf, prints, prints_at_least, succeeds

PRINT_STACKS = ('probe end { foreach (s in stacks-) { print_ustack(s); printf("\\t%d\\n", @count(stacks[s])) } '
                'print("end\\n") }')
PROFILE = "global stacks probe timer.profile.freq.hz(99) { stacks[ubacktrace()] <<< 1 } " + PRINT_STACKS
COUNT_STACKS = "global stacks probe syscall.getppid { stacks[ubacktrace()] <<< 1 } " + PRINT_STACKS
PEER_PROFILE = "profile:hz:99 /pid == cpid/ { @[ustack] = count() }"
PEER_COUNT_STACKS = GETPPID + " /pid == cpid/ { @[ustack] = count() }"
COUNT_NAMES = "global n probe syscall.getppid { n[execname()]++ }"
PEER_COUNT_NAMES = GETPPID + " /pid == cpid/ { @[comm] = count() }"


def profile_tools(tools: Tools, target: list[str]) -> list[Tool]:
    return [tools.script(PROFILE, target, prints("^end$")), bpftrace(PEER_PROFILE, target, prints("^Attaching")),
            perf("-F 99 -e cpu-clock -g", target, succeeds), tools.floor("profile:99", target)]


def distinct_stacks(tools: Tools, name: str, count: int, goal: float) -> Row:
    target = tools.workload("stacks", count)
    reach_main = prints(r"\bmain\+0x", count)
    return Row(name, Metric.CPU, [
        tools.script(COUNT_STACKS, target, both(reach_main, prints("^\t1$", count))),
        perf("-m 256M -e syscalls:sys_enter_getppid --call-graph dwarf", target, reach_main),
        tools.floor("syscall", target),
    ], goal)


def rows(tools: Tools) -> list[Row]:
    hello = prints("^hello$")
    events, lines = 2_000_000, 500_000
    calls, deep, few = (tools.workload(*mode) for mode in (("calls", events), ("deep", events), ("calls", lines)))
    every_line = prints(r"^workload \d+$", lines)
    deep_stack = prints_at_least(r"descend\S*\+", 30)
    return [
        Row("start", Metric.WALL, [
            tools.script('probe begin { println("hello"); exit() }', [], hello),
            bpftrace('BEGIN { printf("hello\\n"); exit() }', [], hello),
            tools.floor("none", []),
        ], 60),
        Row("profile", Metric.WALL, profile_tools(tools, ["/bin/true"]), 8, "bpftrace"),
        Row("profile-memory", Metric.MEMORY, profile_tools(tools, ["/bin/true"]), 4, "bpftrace"),
        Row("profile-maps", Metric.MAPS, profile_tools(tools, tools.workload("maps", 0))[:2], 0),
        Row("count", Metric.ADDED, [
            tools.script(COUNT_NAMES + ' probe end { println(n["workload"]) }', calls, prints(f"^{events}$")),
            bpftrace(PEER_COUNT_NAMES, calls, prints(rf"\[workload\]: {events}$")),
            tools.floor("syscall", calls), bare(calls),
        ], 1.5, events=events),
        Row("stack", Metric.ADDED, [
            tools.script(COUNT_STACKS, deep, both(deep_stack, prints(f"^\t{events}$"))),
            bpftrace(PEER_COUNT_STACKS, tools.workload("deep", events, frame_pointers=True),
                     both(prints_at_least(r"^ +\S+$", 30), prints(rf"\]: {events}$"))),
            tools.floor("syscall", deep), bare(deep),
        ], 3, events=events),
        Row("print", Metric.CPU, [
            tools.script('probe syscall.getppid { printf("%s %d\\n", execname(), tid()) }', few, every_line),
            bpftrace(GETPPID + ' /pid == cpid/ { printf("%s %d\\n", comm, tid) }', few, every_line, PERF_RB_PAGES=8192),
            tools.floor("syscall", few),
        ], 15),
        distinct_stacks(tools, "distinct-stacks", 20_000, 10),
    ]

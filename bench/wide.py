"""Rows on other paths, most at two sizes. The goal of each is to be no slower than a peer."""
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Iterator

from headline import COUNT_STACKS, PEER_COUNT_NAMES, PEER_PROFILE, PROFILE, distinct_stacks
from measure import GATE, Metric, Row, Tool
from tools import GETPPID, Tools, bare, both, bpftrace, perf, perf_record, prints, prints_at_least, ran

ROOT = Path(__file__).resolve().parent.parent
MINE = "/pid == cpid/"

# What bpftrace would be asked in a recipe's place.
PEER_RECIPES = {
    "cpu": f"profile:hz:997 {MINE} {{ @[kstack, ustack] = count() }}",
    "offcpu": f"tracepoint:sched:sched_switch {MINE} {{ @off[tid] = nsecs; @stack[tid] = ustack }} "
              "tracepoint:sched:sched_switch /@off[args->next_pid]/ "
              "{ @[@stack[args->next_pid]] = sum(nsecs - @off[args->next_pid]); delete(@off[args->next_pid]) }",
    "faults": f"software:page-faults:1 {MINE} {{ @[ustack] = count() }}",
    "allocations": f"uprobe:libc:malloc {MINE} {{ @[ustack] = sum(arg0) }}",
    "leaks": f"uprobe:libc:malloc {MINE} {{ @size[tid] = arg0 }} uretprobe:libc:malloc {MINE} "
             f"{{ @live[retval] = (@size[tid], ustack) }} uprobe:libc:free {MINE} {{ delete(@live[arg0]) }}",
    "latency": f"uprobe:WORKLOAD:probed {MINE} {{ @start[tid] = nsecs }} uretprobe:WORKLOAD:probed {MINE} "
               "{ @ = hist(nsecs - @start[tid]); @callers[ustack] = sum(nsecs - @start[tid]) }",
    "callgraph": f'uprobe:WORKLOAD:probed {MINE} {{ printf("%d -> %d\\n", nsecs, arg0) }} '
                 f'uretprobe:WORKLOAD:probed {MINE} {{ printf("%d <-\\n", nsecs) }}',
    "futex": f"tracepoint:syscalls:sys_enter_futex {MINE} {{ @start[tid] = nsecs }} tracepoint:syscalls:sys_exit_futex "
             "/@start[tid]/ { @[ustack] = sum(nsecs - @start[tid]); delete(@start[tid]) }",
    "slowcalls": f"tracepoint:raw_syscalls:sys_enter {MINE} {{ @start[tid] = nsecs }} tracepoint:raw_syscalls:sys_exit "
                 "/@start[tid] && nsecs - @start[tid] > 1000000/ { @[args->id, ustack] = sum(nsecs - @start[tid]) }",
    "execs": "tracepoint:syscalls:sys_enter_execve /curtask->real_parent->tgid == cpid/ { join(args->argv) }",
    "runqueue": "tracepoint:sched:sched_wakeup /args->pid == cpid/ { @woken[args->pid] = nsecs } "
                "tracepoint:sched:sched_switch /@woken[args->next_pid]/ "
                "{ @ = hist(nsecs - @woken[args->next_pid]); delete(@woken[args->next_pid]) }",
    "kmalloc": f"tracepoint:kmem:kmalloc {MINE} {{ @[kstack] = sum(args->bytes_alloc) }}",
    "syscalls": f"tracepoint:raw_syscalls:sys_enter {MINE} {{ @start[tid] = nsecs }} tracepoint:raw_syscalls:sys_exit "
                "/@start[tid]/ { @[args->id] = stats(nsecs - @start[tid]); delete(@start[tid]) }",
    "opens": f'tracepoint:syscalls:sys_enter_openat {MINE} {{ printf("%s %s\\n", comm, str(args->filename)) }}',
}
RECIPE_ARGUMENTS = {"latency": ["probed"], "callgraph": ["probed"]}


def file_offset(program: str, function: str) -> str:
    listing = subprocess.run(["objdump", "-F", f"--disassemble={function}", program],
                             check=True, capture_output=True, text=True)
    return re.findall(rf"<{function}> \(File Offset: (\w+)\)", listing.stdout)[0]


def per_event(tools: Tools, name: str, mode: str, events: int, scripts: tuple[str, str], floor: str) -> Row:
    """Both scripts print the number of events."""
    target = tools.workload(mode, events)
    counted = prints_at_least(rf"\b{events}\b")
    return Row(f"{name}-{events}", Metric.ADDED, [
        tools.script(scripts[0], target, counted), bpftrace(scripts[1], target, counted),
        *([tools.floor(floor, target)] if floor else []), bare(target),
    ], events=events)


def event_rows(tools: Tools, scale: int) -> Iterator[Row]:
    program = tools.workload("", 0)[0]
    total = " probe end { println(@count(n)) }"
    yield per_event(tools, "uprobe", "functions", 30_000 * scale, (
        'global n probe process.function("probed") { n <<< $number }' + total,
        f"uprobe:{program}:probed {MINE} {{ @ = stats(arg0) }}"), "uprobe:" + file_offset(program, "probed"))
    yield per_event(tools, "usdt", "marks", 30_000 * scale, (
        'global n probe process.mark("mark") { n <<< $arg1 }' + total,
        f"usdt:{program}:bench:mark {MINE} {{ @ = stats(arg0) }}"), "")
    yield per_event(tools, "histogram", "calls", 200_000 * scale, (
        "global n probe syscall.getppid { n <<< gettimeofday_ns() & 0xffff } probe end { print(@hist_log(n)) }" + total,
        f"{GETPPID} {MINE} {{ @ = hist(nsecs & 0xffff); @n = count() }}"), "syscall")
    yield per_event(tools, "string-keys", "calls", 200_000 * scale, (
        'global n probe syscall.getppid { n[execname(), "a fixed second key of some length"]++ } '
        "probe end { foreach ([a, b] in n) println(n[a, b]) }",
        f'{GETPPID} {MINE} {{ @[comm, "a fixed second key of some length"] = count() }}'), "syscall")

    events = 200_000 * scale
    other, waiting = tools.workload("calls", events), ["/bin/cat", GATE]
    tracers = [tools.script(COUNT_STACKS, waiting, ran), bpftrace(PEER_COUNT_NAMES, waiting, ran),
               tools.floor("syscall", waiting)]
    yield Row(f"bystander-{events}", Metric.ADDED,
              [replace(tool, beside=other) for tool in tracers] + [bare(other)], events=events)


def profile_row(tools: Tools, name: str, target: list[str], expected: str,
                perf_options: str = "--call-graph dwarf") -> Row:
    """bpftrace is left out: it follows frame pointers, which these programs lack."""
    found = prints_at_least(expected)
    return Row(name, Metric.CPU, [tools.script(PROFILE, target, found),
                                  perf(f"-F 99 -e cpu-clock {perf_options}", target, found), bare(target)])


def profile_rows(tools: Tools, scale: int) -> Iterator[Row]:
    cold = tools.workload("thrash", 50 * scale, frame_pointers=True)
    row = profile_row(tools, f"cold-99hz-x{scale}", cold, r"thrash\+", "-g")
    yield replace(row, tools=[*row.tools, bpftrace(PEER_PROFILE, cold, prints_at_least(r"^\]: \d+$")),
                              tools.floor("profile:99", cold)])
    # perf's clock starts afresh in each process, so it may rightly have no sample of these short ones.
    yield profile_row(tools, f"processes-{500 * scale}", tools.workload("spawn", 500 * scale), r"\+0x|\A\Z")
    if shutil.which("node"):
        work = f"for (let i = 0; i < {100_000 * scale}; i++) JSON.parse(JSON.stringify([i, {{i}}]))"
        yield profile_row(tools, f"node-x{scale}", ["node", "-e", work], "v8::")
    functions = "".join(f"int f{i}(int *a, int n) {{ int s = 0; while (n--) s += a[n] * {i}; return s; }}\n"
                        for i in range(100 * scale))
    yield replace(profile_row(tools, f"llvm-x{scale}", ["clang", "-O2", "-c", "large.c"], "llvm::"),
                  prepare=lambda: Path("large.c").write_text(functions))


def script_rows(tools: Tools, scale: int) -> Iterator[Row]:
    keys = 100_000 * scale
    target = tools.workload("calls", keys)
    yield Row(f"sorted-foreach-{keys}", Metric.CPU, [
        tools.script('global n probe kernel.trace("sys_enter") '
                     '{ if ($id == 110) n[$regs->di] += $regs->di * 7919 % 1000 + 1 } '
                     'probe end { foreach (k in n-) printf("@[%d]: %d\\n", k, n[k]) }', target, prints(r"^@\[", keys)),
        bpftrace("tracepoint:raw_syscalls:sys_enter /pid == cpid && args->id == 110/ "
                 "{ @[args->args[0]] = sum(args->args[0] * 7919 % 1000 + 1) }",
                 target, prints(r"^@\[", keys), MAP_KEYS_MAX=keys),
    ])
    lines = 500 * scale
    ours = "".join(f"x = x * 3 + {i} & 0xffff\n" for i in range(lines))
    theirs = "".join(f"$x = ($x * 3 + {i}) & 0xffff;\n" for i in range(lines))
    ours = f'probe syscall.getppid {{ x = tid()\n{ours}printf("answer %d\\n", x) }}'
    theirs = f'{GETPPID} {MINE} {{ $x = (uint64)tid;\n{theirs}printf("answer %d\\n", $x) }}'
    one, answered = tools.workload("calls", 1), prints(r"^answer \d+$")
    yield Row(f"script-{lines}-lines", Metric.WALL, [
        tools.stacktap(["long.stp"], one, answered),
        Tool("bpftrace", ["bpftrace", "-c", " ".join(one), "long.bt"], answered),
    ], prepare=lambda: (Path("long.stp").write_text(ours), Path("long.bt").write_text(theirs)))


def recording_rows(tools: Tools, scale: int) -> Iterator[Row]:
    count = 10_000 * scale
    target, recording = tools.workload("stacks", count), f"stacks-{count}.db"
    silent = ["-e", "global stacks probe end { }"]
    record = tools.stacktap(["--record", recording, "-e", COUNT_STACKS], target, prints("^\t1$", count))
    peer_data = f"perf-{count}.data"

    def prepare() -> None:
        if not Path(peer_data).exists():
            subprocess.run(record.command, check=True, capture_output=True)
            subprocess.run(perf_record(f"-o {peer_data} -m 64M -e syscalls:sys_enter_getppid -g",
                                       tools.workload("stacks", count, frame_pointers=True)),
                           shell=True, check=True, capture_output=True)

    yield distinct_stacks(tools, f"distinct-stacks-{count // 5}", count // 5, 1)
    yield Row(f"record-{count}", Metric.CPU, [record])
    reach_main = prints(r"\bmain\+0x", count)
    yield Row(f"replay-{count}", Metric.CPU, [
        tools.stacktap(["--replay", recording], [], reach_main),
        Tool("perf", ["perf", "script", "--no-inline", "-i", peer_data], reach_main),
    ], prepare=prepare)
    for extension in ("folded", "pb.gz", "json", "svg", "html"):
        path = Path(f"export.{extension}")
        export = tools.stacktap(["--replay", recording, "--export", str(path), *silent], [],
                                lambda _, path=path: holds(path, count))
        peers = [Tool("perf", ["perf", "report", "-i", peer_data, "--stdio", "--no-inline", "--no-children",
                               "-g", "folded,0,caller,count"],
                      prints(r"^1 .*main;", count))] if extension == "folded" else []
        yield Row(f"export-{extension}-{count}", Metric.CPU, [export, *peers], prepare=prepare)


def holds(path: Path, total: int) -> bool:
    if path.suffix == ".svg":
        return f"<title>all ({total} " in path.read_text()
    stacks = subprocess.run([ROOT / "tests/export/stacks_of", path], check=True, capture_output=True, text=True).stdout
    return sum(int(line.split("\t")[0]) for line in stacks.splitlines()) == total


def recipe_rows(tools: Tools, scale: int) -> Iterator[Row]:
    target = tools.workload("mixed", 2000 * scale)
    for recipe in sorted(path.stem for path in ROOT.glob("examples/*.stp")):
        theirs = PEER_RECIPES.get(recipe, "").replace("WORKLOAD", target[0])
        peers = [bpftrace(theirs, target, both(ran, prints_at_least(r"\S.*", 2)), PERF_RB_PAGES=1024)] if theirs else []
        # A recipe confines itself to its target, and some must see what other tasks do for it.
        ours = tools.stacktap([recipe, "-c", shlex.join(target), *RECIPE_ARGUMENTS.get(recipe, [])], [],
                              both(ran, prints_at_least(r"\S")))
        yield Row(f"recipe-{recipe}-x{scale}", Metric.CPU, [ours, *peers, bare(target)])


def completion_rows(tools: Tools) -> Iterator[Row]:
    for name, typed, expected, pattern in (
            ("syscall", "probe syscall.getppi", "d", "tracepoint:syscalls:sys_enter_getppi*"),
            ("tracepoint", 'probe kernel.trace("sched:sched_swi', "tch", "tracepoint:sched:sched_swi*")):
        yield Row(f"complete-{name}", Metric.REPORTED, [
            Tool("stacktap", [sys.executable, str(ROOT / "bench/complete.py"), tools.binary, typed, expected], ran),
            Tool("bpftrace", ["bpftrace", "-l", pattern], prints("^tracepoint:")),
        ])


def rows(tools: Tools) -> list[Row]:
    sized = [row for group in (event_rows, profile_rows, script_rows, recording_rows, recipe_rows)
             for pair in zip(group(tools, 1), group(tools, 10)) for row in pair]
    return sized + list(completion_rows(tools))

"""The cases. Chains are innermost first; a function named decoy_* never runs."""
from board.spec import (
    ANY_FRAMES, SIGNAL_TRAMPOLINE, Case, PerRange,
    inlined, libc, like, or_unnamed, repeated,
)  # fmt: skip

FRAME_POINTERS = "-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer"
FIXED_ADDRESS = "-fno-pie -no-pie"


def cc(source, flags="", out="app"):
    return f'$CC "$SRC/{source}" {flags} -o {out}\n'


def program(name, flags="", out="app", slot=0):
    return cc("chain.c", f"-DNAME={name} -DSLOT={slot} {flags}", out)


def chain(name, *callers):
    return [f"{name}_leaf", f"{name}_middle", f"{name}_outer", *callers, "main"]


def chains(*names):
    return {name: chain(name) for name in names}


def simple(case, about, name, flags="", **more):
    """chain.c, built with `flags` and run once."""
    return Case(case, about, program(name, flags), chains(name), run="./app 400", **more)


def cxx(pattern):
    """A demangled name, with or without its parameter list."""
    return like(pattern + r"(\(.*\)( const)?)?")


def js(name):
    return like(rf"(JS|LazyCompile|Function):[*^~+]?{name}( .*)?")


SPLIT_DEBUG = "objcopy --only-keep-debug app app.debug; strip app; objcopy --add-gnu-debuglink=app.debug app\n"
GRID = "mesh::Grid<unsigned char, 3>"
CLOCK_CALLERS = ["poll_clock", "keep_time", "main"]
IN_VDSO = or_unnamed(like(r"(__vdso_|__cvdso_)?clock_gettime\w*"))

PROCESS_LIFE = [
    simple("exited-fp", "frame pointers; the process is gone when the report is made", "framed", FRAME_POINTERS),
    Case(
        "short-lived", "200 processes of 5 ms each",
        program("brief"), chains("brief"),
        script="i=0; while [ $i -lt 200 ]; do ./app 5; i=$((i + 1)); done",
    ),
    Case(
        "same-address", "two non-PIE programs at the same addresses, one after the other",
        program("red", FIXED_ADDRESS, "red", 1) + program("blue", FIXED_ADDRESS, "blue", 2),
        chains("red", "blue"), script="./red 150; ./blue 300", same_address=True,
    ),
    Case(
        "exec-chain", "one pid is three programs in turn, two of them at the same addresses",
        program("egg", FIXED_ADDRESS, "egg", 1) + program("grub", FIXED_ADDRESS, "grub", 2)
        + program("moth", "", "moth", 3),
        chains("egg", "grub", "moth"), run="./egg 100 ./grub 200 ./moth 150",
    ),
    Case(
        "fork", "a child and a grandchild that never exec",
        cc("fork.c"),
        {
            "parent": ["toil", "main"],
            "child": ["toil", "in_child", "spawn", "main"],
            "grandchild": ["toil", "in_grandchild", "spawn", "in_child", "spawn", "main"],
        },
    ),
    Case(
        "threads", "four threads with two kinds of stack",
        cc("threads.c", "-pthread"),
        {"reader": ["decode", "reader_thread"], "writer": ["encode", "flush_batch", "writer_thread"]},
    ),
    Case(
        "dlopen-reuse", "two libraries take turns at one address, ten times",
        cc("plugin_host.c", "-ldl")
        + cc("plugin.c", "-shared -fPIC -fvisibility=hidden -DNAME=red -DSLOT=1", "libred.so")
        + cc("plugin.c", "-shared -fPIC -fvisibility=hidden -DNAME=blue -DSLOT=2", "libblue.so"),
        {"red": chain("red", "visit"), "blue": chain("blue", "visit")}, same_address=True,
    ),
]  # fmt: skip

FILES = [
    simple("deleted", "the binary is deleted while it runs", "ghost", "-DDELETE_SELF"),
    Case(
        "replaced", "another build is renamed over the binary before the end",
        program("old", slot=1) + program("decoy", out="next", slot=2), chains("old"),
        script="./app 400; mv next app",
    ),
    Case(
        "overwritten", "the binary is rewritten in place (same inode and size) between two runs",
        program("before", slot=1) + program("after", out="next", slot=2) + "truncate -s 32K app next",
        chains("before", "after"), script="./app 150; cat next > app; ./app 300",
    ),
    Case(
        "debuglink", "stripped, with the right .gnu_debuglink file beside it",
        program("split", "-g") + SPLIT_DEBUG, chains("split"), run="./app 400",
    ),
    Case(
        "stale-debuglink", "stripped, with another build's debug file: whole stacks, no false names",
        program("bare", "-g", slot=1) + SPLIT_DEBUG + program("decoy", "-g", "other", 2)
        + "objcopy --only-keep-debug other app.debug; rm other",
        {"bare": [*map(or_unnamed, chain("bare")), or_unnamed(libc("start_call_main|start_main"))]},
        run="./app 400",
    ),
    Case(
        "mount-namespace", "in the process's own mount namespace its path means another file",
        program("inside", out="inside", slot=1) + program("decoy", slot=2), chains("inside"),
        script="exec unshare --mount sh -ec 'mount -n --bind inside app; exec ./app 400'",
    ),
    simple("static", "statically linked", "solid", "-static"),
    simple("static-pie", "statically linked and relocated", "afloat", "-static-pie"),
    simple("lld", "linked by lld: file offsets differ from addresses", "skewed", "-fuse-ld=lld"),
    simple("i386", "a 32-bit process", "narrow", f"-m32 {FIXED_ADDRESS}"),
]  # fmt: skip

UNWINDING = [
    Case(
        "libc-callback", "called back from inside qsort",
        cc("callback.c"),
        {"sort": [
            "weigh", "compare_keys", repeated(or_unnamed(libc("msort_with_tmp|qsort_r\\w*")), 0),
            libc("qsort(_r)?"), "sort_keys", "main",
        ]},
    ),
    Case(
        "signal", "in signal handlers, one raised on a function's first byte",
        cc("signal.c"),
        {
            "alarm": ["handler_work", "on_alarm", SIGNAL_TRAMPOLINE, "await_alarm", "provoke", "main"],
            "trap": ["handler_work", "on_trap", SIGNAL_TRAMPOLINE, "trip", "provoke", "main"],
        },
    ),
    Case(
        "vdso", "inside clock_gettime in the vDSO",
        cc("vdso.c", "-rdynamic -fno-plt -ldl"),
        {"clock": PerRange([
            [repeated(IN_VDSO), libc("clock_gettime"), *CLOCK_CALLERS],
            [libc("clock_gettime"), *CLOCK_CALLERS],
            CLOCK_CALLERS,
        ])},
        also_true="cpu_ns",
    ),
    Case(
        "syscall", "in the kernel: whole down to the syscall entry, and joined to the user half",
        cc("syscall.c", "-ldl"),
        {"read": [repeated(libc("read|(internal_)?syscall_cancel(_arch)?")), "draw", "gather", "main"]},
        kernel=[
            repeated(like(".+"), 0), "vfs_read", "ksys_read", repeated(like("__x64_sys_read|x64_sys_call"), 0, 2),
            "do_syscall_64", like(r"entry_SYSCALL_64\w*"),
        ],
    ),
    Case(
        "recursion", "500 frames deep",
        cc("recursion.c"), {"deep": ["bottom", *["step_right", "step_left"] * 250, "main"]},
    ),
    Case(
        "large-frames", "230 KB of stack in use",
        cc("large_frames.c"), {"large": ["small_leaf", "holds_80k", "holds_150k", "main"]},
    ),
    Case(
        "dynamic-frames", "alloca, variable arrays and realigned stacks",
        cc("dynamic_frames.c"),
        {"dynamic": ["clobbers_rbp", "realigned", "realigned_and_sized", "uses_alloca", "main"]},
    ),
    Case(
        "noreturn", "return addresses that point into the next function",
        cc("noreturn.c", "-fno-toplevel-reorder -fno-reorder-functions -fno-reorder-blocks -falign-functions=1"),
        {"fatal": ["last_words", "give_up", "bail_out", "main"]},
    ),
    Case(
        "inline", "inlined functions, at the leaf and at a call site",
        cc("inline.c", "-g"),
        {"inline": [inlined("mix_bits"), inlined("hash_key"), "lookup", inlined("try_cache"), "serve", "main"]},
    ),
]  # fmt: skip

LANGUAGES = [
    Case(
        "c++", "templates and an operator, demangled",
        'g++ $CFLAGS "$SRC/templates.cpp" -o app',
        {"relax": [
            cxx(f"{GRID}::relax"), cxx(rf"mesh::Sweep<{GRID} ?>::operator\(\)"),
            cxx("mesh::Multigrid<unsigned char>::solve"), "main",
        ]},
        also_true=r"_ZNK?4mesh.*",
    ),
    Case(
        "rust", "a method and a generic function, demangled",
        'rustc --edition 2021 -O "$SRC/orchard.rs" -o app',
        {"crush": [
            like("<?orchard::press::Mill>?::crush"), like("orchard::harvest(::<.*>|<.*>)?"), "orchard::main",
            ANY_FRAMES, "main",
        ]},
        also_true=r"_(ZN|R).*orchard.*",
    ),
    Case(
        "go", "a goroutine with a frameless leaf; .debug_frame only",
        'cp "$SRC/goroutine.go" .; CGO_ENABLED=0 go build -o app goroutine.go',
        {"churn": ["main.churn", "main.batch", "main.worker"]},
        also_true=r"main\.main\.(func|gowrap)1|runtime\.goexit", open_ended=True,
    ),
    Case(
        "jit-perf-map", "JIT frames named by /tmp/perf-PID.map, called from code without frame pointers",
        cc("jit_map.c"), {"jit": ["script:count down [tier 2]", "script:dispatch", "enter_jit", "main"]},
        writes_perf_map=True,
    ),
    Case(
        "jit-dump-reuse", "a jitdump file that gives one address to two functions in turn; frame pointers",
        cc("jit_dump.c", FRAME_POINTERS),
        {name: [f"jit_{name}", "jit_dispatch", "enter_jit", "main"] for name in ("first", "second")},
        same_address=True,
    ),
    Case(
        "node", "JavaScript under node --perf-basic-prof",
        'cp "$SRC/script.js" .',
        {"js": [js("scramble"), js("digest"), js("respond"), ANY_FRAMES, cxx("node::Start")]},
        run="node --perf-basic-prof --allow-natives-syntax --no-turbo-inlining --single-threaded script.js",
        writes_perf_map=True,
    ),
]  # fmt: skip

CASES = PROCESS_LIFE + FILES + UNWINDING + LANGUAGES

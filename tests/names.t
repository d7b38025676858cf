#!/usr/bin/env -S python3 -B
"""What an address in a file is called: symbols, stubs, inlined functions, lines, C++, Rust and Go."""
import random
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "lib"))
from agreement import disagreements
from go_tables import MAGICS, table as go_table
from naming import SOURCES, begin, check, describe, end, layers, line_of, place, shell, symbols, without_offsets


def expect(cases):
    """Each case is (title, place, frames without their offsets); one run answers all."""
    found, _ = describe([where for _, where, _ in cases])
    for (title, _, expected), frames in zip(cases, found):
        check(title, without_offsets(frames), expected)


def compilers():
    builds = {
        "DWARF 5": "gcc -gdwarf-5", "DWARF 4": "gcc -gdwarf-4", "clang, with no address index": "clang -g",
        "compressed DWARF": "gcc -g -gz", "GNU-style compression": "gcc -g -gz=zlib-gnu",
        "zstd": "gcc -g -Wl,--compress-debug-sections=zstd", "link-time optimisation": "gcc -g -flto -gz",
        "gold": "gcc -g -fuse-ld=gold", "lld": "gcc -g -fuse-ld=lld", "mold": "gcc -g -fuse-ld=mold",
        "32-bit code": "gcc -g -m32",
    }  # fmt: skip
    for number, (title, compiler) in enumerate(builds.items()):
        shell(f'{compiler} -O2 "$SRC/layers.c" -o layers{number}')
        program = f"layers{number}"
        yield f"inlined functions and lines: {title}", place(program, symbols(program)["spot"]), layers()
    Path("unused.h").write_text("volatile int sum; void unused(void) {\n" + "sum++;\n" * 1000 + "}\n")
    shell('gcc -O2 -g -ffunction-sections -Wl,--gc-sections -include unused.h "$SRC/layers.c" -o collected')
    yield ("no line where a discarded function has the same address", place("collected", symbols("collected")["spot"]),
           ["inner (inlined)", *layers()[1:]])
    shell('g++ -O2 -g "$SRC/lambda.cpp" -o lambda')
    at = f" at {SOURCES}/lambda.cpp:"
    yield "C++: a method inlined into a lambda", place("lambda", symbols("lambda")["spot"]), [
        f"shapes::Box<long>::touch(long) const (inlined){at}{line_of('lambda.cpp', 'spot')}",
        f"main::{{lambda(long)#1}}::operator()(long) const{at}{line_of('lambda.cpp', '.touch')}",
    ]
    shell("objcopy --strip-symbol=outer --strip-symbol=spot --strip-symbol=frame_dummy layers0 unlisted")
    yield "a function that only DWARF knows", place("unlisted", symbols("layers0")["spot"]), layers()


def stubs():
    flags = ["-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=mold", "-fcf-protection -Wl,-z,ibtplt",
             "-Wl,-z,now", "-m32", "-m32 -fno-pie -no-pie"]  # fmt: skip
    for number, flag in enumerate(flags):
        shell(f'gcc -O2 {flag} "$SRC/layers.c" -o stubs{number}')
        code = shell(f"objdump --disassemble=calls_out stubs{number}")
        targets = [int(address, 16) for address in re.findall(r"call +(\w+) <(?!__x86)", code)]
        for name, target in zip(["puts", "getppid", "getenv"], targets, strict=True):
            yield f"the stub of {name}, with {flag}", place(f"stubs{number}", target + 1), [f"{name}@plt"]


def symbol_tables():
    bomb = "_Z1f1AIiiE" + "".join(f"S_IS{n}_S{n}_E" for n in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY")
    names = {
        "C++": ("_ZN4mesh4GridIhLi3EE5relaxEv", "mesh::Grid<unsigned char, 3>::relax()"),
        "a C++ clone": ("_ZL4worki.constprop.0", "work(int) [clone .constprop.0]"),
        "Rust": ("_ZN7orchard5press4Mill5crush17h0123456789abcdefE", "orchard::press::Mill::crush"),
        "Rust's newer mangling": ("_RNvNtCs1234_7orchard5press5crush", "orchard::press::crush"),
        "a symbol that would demangle to gigabytes": (bomb, bomb),
        "a long C++ symbol": ("_Z2000" + "n" * 2000 + "v", "n" * 2000 + "()"),
        "a symbol nested 4,000 deep": ("_Z1f" + "P" * 4000 + "i",) * 2,
        "control characters": ("evil\x1b[2J\x07\u009bé", "evil\\x1b[2J\\x07\\xc2\\x9bé"),
    }

    def function(name, binding=".globl", size=8):
        return f'{binding} "{name}"\n.type "{name}", @function\n"{name}":\n.size "{name}", {size}\n'

    filler = ".cfi_startproc\n.fill 8, 1, 0x90\n.cfi_endproc\n"
    text = "start:\n" + "".join(function(symbol) + filler for symbol, _ in names.values())
    text += function("__real") + function("real", ".weak") + function("a", ".local") + filler
    text += function("short", size=4) + filler + "label:\n" + filler + filler + function("last") + filler
    Path("table.s").write_text(text)
    shell("gcc -shared -nostdlib table.s -o table.so")
    start = int(re.search(r"(\w+) t start", shell("nm table.so | grep -a start"))[1], 16)
    cases = [(title, 8 * number + 1, [name]) for number, (title, (_, name)) in enumerate(names.items())]
    after = 8 * len(names)
    cases += [
        ("the alias that a programmer would write", after, ["real"]),
        ("the last byte of a symbol", after + 11, ["short"]),
        ("the gap after a symbol has no name", after + 12, []),
        ("a label with no size", after + 20, ["label"]),
        ("a nameless function after a label", after + 28, []),
    ]
    for title, offset, expected in cases:
        yield title, place("table.so", start + offset), expected
    image = bytearray(Path("table.so").read_bytes())
    image[0x28:0x30], image[0x3C:0x40] = bytes(8), bytes(4)
    Path("bare.so").write_bytes(image)
    yield "a file with no section headers", place("bare.so", start + after + 33), ["last"]


def go():
    shell("""cp "$SRC/counter.go" .; export CGO_ENABLED=0 GOCACHE="$PWD/cache"
             go build -o go counter.go; strip go -o go-stripped""")
    code = shell("objdump --no-show-raw-insn '--disassemble=main.(*counter).add' go")
    address = int(re.search(r"(\w+):\s+imul ", code)[1], 16)
    frames = [f"main.(*counter).{name} at {Path.cwd()}/counter.go:{line_of('counter.go', comment)}"
              for name, comment in [("grow (inlined)", "at grow"), ("add", "at add")]]
    yield "Go", place("go", address), frames
    yield "stripped Go", place("go-stripped", address), frames
    image = bytearray(Path("go-stripped").read_bytes())
    table = place("go", symbols("go")["runtime.pclntab"])[1]
    image[table + 24 : table + 32] = bytes(8)
    Path("go-newer").write_bytes(image)
    yield "stripped Go whose table does not say where the code starts", place("go-newer", address), frames


def go_layouts():
    Path("layout.s").write_text('.fill 16\n.section .gopclntab, "a"\n.incbin "layout.bin"\n')
    for version in MAGICS:
        Path("layout.bin").write_bytes(go_table(version, 0x500000))
        shell(f"gcc -s -static -nostdlib -Wl,-Ttext=0x500000,-e0 layout.s -o go1.{version}")
        yield f"the table of Go 1.{version}", place(f"go1.{version}", 0x500005), ["main.first at first.go:8"]
        yield f"padding in Go 1.{version}", place(f"go1.{version}", 0x50000A), []


def damaged_files():
    generator = random.Random(1)
    where = [place(path, symbols(path)["spot"]) for path in ("layers0", "layers3")]
    places = []
    for number in range(200):
        path, offset = where[number % 2]
        image = bytearray(Path(path).read_bytes())
        for _ in range(8):
            byte = generator.randrange(256)
            image[generator.choice([generator.randrange(0x400), -generator.randrange(0x1800)])] = byte
        Path(f"damaged{number}").write_bytes(image)
        places.append((f"damaged{number}", offset))
    found, _ = describe(places + where[:1])
    check("200 damaged files do not stop a good one from being named", without_offsets(found[-1]), layers())


begin()
expect([*compilers(), *stubs(), *symbol_tables(), *go(), *go_layouts()])
damaged_files()
check("agrees with eu-addr2line in the C library", list(disagreements("/lib/x86_64-linux-gnu/libc.so.6", 300)), [])
end()

"""hostile_dwarf.py KIND: prints a program in assembly, whose function `victim` has DWARF that loops or is huge."""
import sys

MANY = 60000
ABBREVIATIONS = {  # tag, whether it has children, then attributes and their forms
    "unit": (0x11, 1, 0x03, 0x08, 0x13, 0x0B, 0x11, 0x01, 0x12, 0x01),
    "function": (0x2E, 1, 0x03, 0x08, 0x11, 0x01, 0x12, 0x01, 0x40, 0x18),
    "copy": (0x2E, 1, 0x31, 0x13, 0x11, 0x01, 0x12, 0x01),
    "origin": (0x2E, 1, 0x03, 0x08),
    "parameter": (0x05, 0, 0x03, 0x08, 0x49, 0x13, 0x02, 0x18),
    "copied": (0x05, 0, 0x31, 0x13),
    "integer": (0x24, 0, 0x03, 0x08, 0x0B, 0x0B, 0x3E, 0x0B),
    "pointer": (0x0F, 0, 0x49, 0x13),
    "typedef": (0x16, 0, 0x03, 0x08, 0x49, 0x13),
    "structure": (0x13, 1, 0x03, 0x08),
    "bits": (0x0D, 0, 0x03, 0x08, 0x49, 0x13, 0x0C, 0x0B, 0x0D, 0x0B),
    "block": (0x0B, 1),
}
IN_REGISTER, FROM_FRAME, PIECE, CALL_FRAME = [0x55], [0x91, 0], [0x93, 1], [0x9C]
RANGE, END = ".quad victim, victim_end", ".byte 0"


def entry(kind, *fields):
    return "\n".join([f".uleb128 {list(ABBREVIATIONS).index(kind) + 1}", *fields])


def name(text):
    return f'.asciz "{text}"'


def link(label):
    return f".long .L{label} - .Lunit"


def expression(operations):
    return f".uleb128 {len(operations)}\n.byte " + ",".join(map(str, operations))


def parameter(kind, operations=IN_REGISTER, called="p"):
    return entry("parameter", name(called), link(kind), expression(operations))


def victim(children, base=CALL_FRAME):
    return [entry("function", name("victim"), RANGE, expression(base)), *children, END]


def own_member():
    return [".Lloop:", entry("structure", name("loop")), entry("bits", name("m"), link("loop"), ".byte 1, 1"), END,
            ".Lto:", entry("pointer", link("loop")), *victim([parameter("to")])]


def own_name():
    return [".Lloop:", entry("typedef", name("loop"), link("loop")), *victim([parameter("loop")])]


def long_chain():
    links = [f".Lt{i}:\n" + entry("pointer", link(f"t{i - 1}" if i else "int")) for i in range(MANY)]
    return links + victim([parameter(f"t{i}", called=f"p{i}") for i in range(0, MANY, 50)])


def frame_in_pieces():
    return victim([parameter("int", (FROM_FRAME + PIECE) * 100)], (FROM_FRAME + PIECE) * 100)


def long_expressions():
    return victim([parameter("int", (FROM_FRAME + [0x13]) * MANY)], [0x96] * MANY + CALL_FRAME)


def many_parameters():
    return victim([parameter("int", FROM_FRAME, f"p{i}") for i in range(MANY)])


def many_copies():
    return [".Lorigin:", entry("origin", name("victim")), *(f".Lp{i}:\n" + parameter("int") for i in range(MANY)), END,
            entry("copy", link("origin"), RANGE), *(entry("copied", link(f"p{i}")) for i in range(MANY)), END]


def own_origin():
    return [".Lorigin:", entry("copy", link("origin"), RANGE), ".Lp:", entry("copied", link("p")), END]


def deep_blocks():
    return victim([entry("block")] * MANY + [END] * MANY)


def overlapping_symbols():
    symbols = (f".type victim{i}, @function; .size victim{i}, 16 * {MANY - i}; victim{i}: .fill 15, 1, 0x90; ret"
               for i in range(MANY // 10))
    return [".pushsection .text", *symbols, f".fill 16 * {MANY}, 1, 0x90", ".popsection", *victim([])]


print(f""".section .note.GNU-stack, "", @progbits
.text
.globl main
.type victim, @function
main: victim: xor %eax, %eax; ret
victim_end: .size victim, . - victim
.section .debug_abbrev""")
for number, numbers in enumerate(ABBREVIATIONS.values(), 1):
    print(".uleb128", ",".join(map(str, (number, *numbers, 0, 0))))
print(END, ".section .debug_info", ".Lunit: .long .Lend - .Lunit - 4; .short 4; .long 0; .byte 8",
      entry("unit", name("hostile.c"), ".byte 1", RANGE), ".Lint:", entry("integer", name("int"), ".byte 4, 5"),
      *globals()[sys.argv[1]](), END, ".Lend:", sep="\n")

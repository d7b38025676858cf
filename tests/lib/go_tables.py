"""go_tables.py FOLDER: writes a Go function table in each layout. It has main.first, 10 bytes with 2 lines."""
import struct
import sys
from pathlib import Path

MAGICS = {2: 0xFFFFFFFB, 16: 0xFFFFFFFA, 18: 0xFFFFFFF0, 20: 0xFFFFFFF1}
NAME, FILE = b"main.first\0", b"first.go\0"


def table(version, entry):
    """Lines 7 and 8 start at 0 and 4; the function is padded to 16 bytes."""
    start = struct.pack("<IHBB", MAGICS[version], 0, 1, 8)
    steps = bytes([0, 2, 10, 0, 4 if version == 2 else 2, 10, 0, 16, 4, 2, 6, 0])
    if version == 2:
        record_at, files_at, steps_at, names_at = 44, 80, 88, 88 + len(steps)
        index = struct.pack("<4QI", 1, entry, record_at, entry + 16, files_at)
        record = struct.pack("<Q7I", entry, names_at, 0, 0, steps_at + 1, steps_at + 4, steps_at + 7, 0)
        return start + index + record + struct.pack("<II", 2, names_at + len(NAME)) + steps + NAME + FILE
    fields = struct.pack("<10I", 0, 0, 0, 1, 4, 7, 0, 0, 0, 0)
    if version == 16:
        counts, functions = [1, 1], struct.pack("<4Q", entry, 24, entry + 16, entry) + fields
    else:
        counts, functions = [1, 1, entry], struct.pack("<4I", 0, 12, 16, 0) + fields
    parts = [NAME, bytes(4), FILE, steps, functions]
    offsets = [8 + 8 * (len(counts) + len(parts)) + sum(map(len, parts[:n])) for n in range(len(parts))]
    return start + struct.pack(f"<{len(counts) + len(parts)}Q", *counts, *offsets) + b"".join(parts)


if __name__ == "__main__":
    for each in MAGICS:
        Path(sys.argv[1], f"go1.{each}").write_bytes(table(each, 0x1000))

#!/usr/bin/env python3
"""agreement.py COUNT FILE...: compares names, inlined functions and lines with eu-addr2line at random addresses.

eu-addr2line loses callers where inlined code lies outside its block's ranges, so GNU addr2line settles differences.
"""
import os
import random
import re
import subprocess
import sys
from collections import defaultdict

import naming

FRAME = re.compile(r"(.*?)(?: \(inlined\)|\+0x(\w+)(?:/0x\w+)?)(?: at (.*:\d+))?")


def functions(path):
    """(address, size, name) of each sized function."""
    identity = naming.build_id(path)
    debug = f"/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug"
    rows = map(str.split, naming.shell(f"readelf -sW '{debug if os.path.exists(debug) else path}' 2>&1").splitlines())
    return [(int(r[1], 16), int(r[2], 0), r[7].split("@")[0]) for r in rows
            if len(r) > 7 and r[3] in ("FUNC", "IFUNC") and r[2] != "0" and r[6] != "UND"]


def demangled(names):
    names = list(names)
    text = subprocess.run(["c++filt", "-i"], input="\n".join(names), capture_output=True, text=True, check=True).stdout
    return dict(zip(names, text.split("\n")))


def reference(tool, path, addresses):
    """For each address, (function, "FILE:LINE" or None), innermost first."""
    text = subprocess.run([tool, "-afi", "-e", path], input="".join(f"{a:#x}\n" for a in addresses),
                          env=dict(os.environ, DEBUGINFOD_URLS=""), capture_output=True, text=True, check=False).stdout
    for answer in re.split(r"^0x[0-9a-f]+\n", text, flags=re.M)[1:]:
        lines = answer.splitlines()
        positions = [re.match(r"(?!\?\?).*?:[1-9]\d*", line) for line in lines[1::2]]
        yield [(name.split(" inlined at ")[0], at and at[0]) for name, at in zip(lines[::2], positions)]


def disagreements(path, count):
    """Also prints how many addresses needed the second opinion."""
    generator = random.Random(1)
    known = functions(path)
    aliases = defaultdict(set)
    for address, _, name in known:
        aliases[address].add(name)
    chosen = generator.choices(known, [size for _, size, _ in known], k=count)
    addresses = [start + generator.randrange(size) for start, size, _ in chosen]
    ours, _ = naming.describe([naming.place(path, address) for address in addresses])
    theirs = list(reference("eu-addr2line", path, addresses))
    plain = demangled({name for _, _, name in known} | {name for frames in theirs for name, _ in frames})

    def same_name(our, their):
        """We leave out the return type of a template."""
        return plain[their] == our or plain[their].endswith(" " + our)

    def same_position(our, their):
        """eu-addr2line says a relative folder twice."""
        return our == their or bool(our and their and their.endswith("/" + our))

    def agree(address, frames, expected):
        got = [FRAME.fullmatch(frame).groups() for frame in frames]
        return (
            len(got) == len(expected)
            and all(same_name(our[0], their[0]) for our, their in zip(got[:-1], expected))
            and any(same_name(got[-1][0], alias) for alias in aliases[address - int(got[-1][1], 16)])
            and all(same_position(our[2], their[1]) for our, their in zip(got, expected))
        )

    doubts = [row for row in zip(addresses, ours, theirs, strict=True) if not agree(*row)]
    print(f"# {count - len(doubts)} of {count} agree with eu-addr2line", flush=True)
    seconds = list(reference("addr2line", path, [row[0] for row in doubts]))
    plain.update(demangled({name for frames in seconds for name, _ in frames}))
    for (address, frames, expected), second in zip(doubts, seconds, strict=True):
        if not agree(address, frames, second):
            yield f"{address:#x}: {frames} against {expected}"


if __name__ == "__main__":
    paths = list(map(os.path.abspath, sys.argv[2:]))
    naming.begin()
    for each in paths:
        wrong = list(disagreements(each, int(sys.argv[1])))
        naming.check(f"{each}: {len(wrong)} of {sys.argv[1]} addresses differ", wrong, [])
    naming.end()

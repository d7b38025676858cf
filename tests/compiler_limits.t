#!/usr/bin/env python3
"""A script past a limit gets a located refusal in bounded memory, and a large one within the limits runs."""
import os
import re
import resource
import subprocess
import sys
import tempfile

STACKTAP = os.environ.get("STACKTAP", os.path.join(os.path.dirname(__file__), "../build/stacktap"))
MEMORY_CAP = 2 << 30
CPU_SECONDS_CAP = 10  # a case takes about one at most; work that escapes the limits takes minutes


def begin(body):
    return "probe begin { " + body + " exit() }"


def at_many_points(body):
    return "probe " + ", ".join(["begin"] * 50000) + " { " + body + " }"


def doubling_macros(leaf):
    steps = "".join(f"@define m{i + 1} %( @m{i} @m{i} %)\n" for i in range(60))
    return f"@define m0 %( {leaf} %)\n{steps}" + begin("@m60")


REFUSED = {
    "size": ("#" * (20 << 20), "limit of 8 MiB"),
    "tokens": (begin(";" * 1100000), "limit of 1000000 tokens"),
    "parentheses": (begin("x = " + "(" * 100000 + "1" + ")" * 100000), "limit of 4000"),
    "blocks": (begin("{" * 100000 + "}" * 100000), "limit of 4000"),
    "a chain of operators": (begin("x = 1" + " + x" * 200000), "limit of 4000"),
    "a chain of signs": (begin("x = " + "!" * 200000 + "1"), "limit of 4000"),
    "a chain of else-ifs": (begin("if (x) x = 1 else " * 50000 + ";"), "limit of 4000"),
    "a chain of members": (begin("x = $a" + "->b" * 200000), "limit of 4000"),
    "macros that double": (doubling_macros("x++;" * 100), "limit of 1000000 tokens"),
    "macros that double long strings": (doubling_macros('"' + "x" * 100000 + '"'), "16 MiB"),
    "macros that double nothing": (doubling_macros(""), "limit of 20000000 steps"),
    "a macro that uses itself": ("@define a %( @b %) @define b %( @a %)" + begin("@a"), "uses itself"),
    "nested conditionals": ("%( 1 == 1 %? " * 50000 + "%) " * 50000, "limit of 200"),
    "braces": ("probe " + ".".join(["{a,b}"] * 30) + " {}", "limit of 4096"),
    "aliases of aliases": (
        "probe a0 = begin {}" + "".join(f"probe a{i + 1} = a{i} {{}}" for i in range(5000)) + "probe a5000 {}",
        "limit of 100 aliases",
    ),
    "aliases that double": (
        "probe a0 = begin {}" + "".join(f"probe a{i + 1} = a{i}, a{i} {{}}" for i in range(60)) + "probe a60 {}",
        "past the limit",
    ),
    "wildcards": ("probe " + ", ".join(["syscall.*"] * 1000) + " {}", "limit of 100000 probe sites"),
    "a long body at many points": (
        "probe " + ", ".join(["begin"] * 3000) + " { " + "x++; " * 3000 + "}",
        "limit of 1000000 operations",
    ),
    "a long alias at many points": (
        "probe a = " + ", ".join(["begin"] * 3000) + " { " + "x = 1; " * 100000 + "} probe a {}",
        "limit of 1000000 operations",
    ),
    "overloads": ("function f() { next } " * 50000 + begin("f(); " * 50000), "limit of 1000000 operations"),
    "variables across branches": (
        begin(
            "".join(f"v{i} = pid()\n" for i in range(5000))
            + "".join(f"if (v{i} == 1) println(1)\n" for i in range(5000))
        ),
        "too many variables across too many branches",
    ),
    "a name": (begin("x" * 4000000 + " = 1"), "limit of 255 bytes"),
    "wildcards that find little": ("probe syscall.*etppid {}\n" * 100000, "limit of 200000 probe points tried"),
    "wildcards that find nothing": ('probe kernel.trace("*zz*") ? {}\n' * 50000, "limit of 200000 probe points tried"),
    "a long argument in braces": ("probe " + "{a,b}." * 12 + f'c("{"x" * 7000000}") ? {{}}', "limit of 200000 probe"),
    "a long literal at many points": (at_many_points(f'print("{"x" * 4000000}")'), "limit of 1000000 operations"),
    "a long type at many points": (
        at_many_points(f'print(@defined(@cast(0, "{"x" * 4000000}")->a))'),
        "limit of 1000000 operations",
    ),
    "regular expressions": (begin('x += s =~ "(a{30}){30}";' * 100000), "limit of 1000000 operations"),
    "repeats that are thrown away": (begin('x = s =~ "' + "(a{900}){0}" * 700000 + '"'), "limit"),
    "an alias whose locals form a chain": (
        "probe a = begin {" + "".join(f"v{i} = v{i + 1};" for i in range(100000)) + "} probe a { print(v0 + 1) }",
        "limit of 1000000 operations",
    ),
    "arrays that a long chain of calls changes": (
        "".join(f"global g{i} probe end {{ foreach (k in g{i}) h() }}" for i in range(9000))
        + "".join(f"function f{i + 1}() {{ f{i}() }}" for i in range(9000))
        + "function h() {} function f0() {" + "".join(f"g{i}[1] = 1;" for i in range(9000)) + "}" + begin("f9000()"),
        "limit of 1000000 operations",
    ),
    "hand-offs": (
        "global a probe syscall.getppid {"
        + "".join(f"if (pid() == {i}) foreach (k in a) print(k + 1);" for i in range(2000)) + "}",
        "hands off in 2000 places",
    ),
    "buckets": ("global h " + begin("h <<< 1; print(@hist_linear(h, 0, 1 << 62, 1))"), "at most 1024 buckets"),
    "an array's size": ("global a[99999999999999] " + begin("a[1] = 1"), "size must be"),
    "errors without end": (begin("x = ) \n" * 100000), "too many errors"),
}

ACCEPTED = {
    "3,900 operators": (begin("x = 1; println(0" + " + x" * 3900 + ")"), "3900"),
    "3,900 joined strings": (begin('s = "a"; println(strlen(s' + " . s" * 3899 + "))"), "3900"),
    "3,900 conditions": (begin("x = 1; println(x" + " && x" * 3900 + ")"), "1"),
    "3,900 else-ifs": (
        begin("x = 3899\n" + "".join(f"if (x == {i}) println({i}) else " for i in range(3900)) + ";"),
        "3899",
    ),
    "5,000 functions that call each other": (
        "function f0() { return 0 }\n"
        + "".join(f"function f{i + 1}() {{ return f{i}() + 1 }}\n" for i in range(5000))
        + begin("println(f5000())"),
        "5000",
    ),
    "5,000 globals and probes": (
        "global total\n"
        + "".join(f"global g{i} = 1 probe begin {{ total += g{i} }}\n" for i in range(5000))
        + "probe begin(1) { println(total) exit() }",
        "5000",
    ),
    "90,000 probes": (
        "global n " + "probe begin { n++ }" * 90000 + "probe begin(1) { println(n) exit() }",
        "90000",
    ),
    "a global with the longest name, which is never read": (
        f"global {'g' * 255} " + begin(f"{'g' * 255}[1] = 2"),
        f"{'g' * 255}[1]=2",
    ),
    "5,000 locals": (
        begin("v0 = 0\n" + "".join(f"v{i + 1} = v{i} + 1\n" for i in range(5000)) + "println(v5000)"),
        "5000",
    ),
}


def cap_resources():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS_CAP, CPU_SECONDS_CAP))
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))


def run(text, limit, *options):
    with tempfile.NamedTemporaryFile(suffix=".stp") as script:
        script.write(text.encode())
        script.flush()
        return subprocess.run(
            [STACKTAP, *options, script.name],
            capture_output=True, encoding="utf-8", timeout=120, preexec_fn=limit, check=False,
        )


def main():
    # AddressSanitizer reserves terabytes of address space.
    with open(STACKTAP, "rb") as program:
        limit = None if b"__asan_init" in program.read() else cap_resources
    results = []
    for name, (text, message) in REFUSED.items():
        done = run(text, limit, "-p3")  # if one is accepted after all, it must not trace this machine
        is_located = re.search(r"\.stp:\d+:\d+: error: ", done.stderr)
        results.append((f"refused: {name}", done.returncode == 1 and is_located and message in done.stderr, done))
    for name, (text, output) in ACCEPTED.items():
        done = run(text, limit)
        results.append((f"runs: {name}", done.returncode == 0 and done.stdout == output + "\n", done))
    for number, (name, passed, done) in enumerate(results, 1):
        print(f"{'ok' if passed else 'not ok'} {number} - {name}")
        if not passed:
            print(f"# status {done.returncode}: {done.stdout[:80]!r} {done.stderr[:400]!r}", file=sys.stderr)
    print(f"1..{len(results)}")
    return not all(passed for _, passed, _ in results)


if __name__ == "__main__":
    sys.exit(main())

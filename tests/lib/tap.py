"""For tests in Python: STACKTAP, TESTS (this folder's parent), and TAP checks."""
import os
import re
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
STACKTAP = os.path.abspath(os.environ.get("STACKTAP", TESTS.parent / "build/stacktap"))
TIMEOUT = int(os.environ.get("TEST_TIMEOUT", 120))
results = []


def ok(name, passed, details=""):
    results.append(bool(passed))
    print(f"{'ok' if passed else 'not ok'} {len(results)} - {name.splitlines()[0].replace('#', '')}", flush=True)
    if not passed:
        print(re.sub("(?m)^", "# ", details[-4000:]), file=sys.stderr)


def like(name, text, pattern):
    ok(name, re.search(pattern, text, re.S), f"wanted {pattern!r}\ngot {text[-3000:]!r}")


def done_testing():
    print(f"1..{len(results)}")
    sys.exit(not all(results))

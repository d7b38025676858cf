"""Build each case once, under build/."""
import hashlib
import shutil
import tempfile
from pathlib import Path

from .shell import Failure, run

SOURCES = Path(__file__).resolve().parent.parent / "cases"
CACHE = SOURCES.parents[2] / "build/truth"
CFLAGS = "-O2 -Wall -fomit-frame-pointer -fno-optimize-sibling-calls -D_GNU_SOURCE"


def build(case):
    """Return the directory that holds the built case."""
    digest = hashlib.sha256((CFLAGS + case.build).encode())
    for path in sorted(SOURCES.iterdir()):
        if path.is_file() and path.suffix not in (".py", ".md"):
            digest.update(path.read_bytes())
    built = CACHE / f"{case.name}-{digest.hexdigest()[:12]}"
    if built.exists():
        return built

    CACHE.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=CACHE))
    draft.chmod(0o755)
    env = {
        "SRC": str(SOURCES),
        "CFLAGS": CFLAGS,
        "CC": f"gcc {CFLAGS}",
        "GOCACHE": str(CACHE / "go-cache"),
    }
    try:
        run(["sh", "-ec", case.build], cwd=draft, env=env)
        draft.rename(built)
    except Failure as failure:
        raise Failure(f"build failed: {failure}") from None
    except OSError:
        if not built.exists():  # otherwise a parallel run got there first
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return built

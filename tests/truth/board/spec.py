"""The vocabulary in which a cases.py file states what is true."""
import re
from dataclasses import dataclass, field, replace

UNBOUNDED = 10**6


@dataclass(frozen=True)
class Step:
    """One place in a call chain: `least` to `most` frames whose names fit `pattern`."""

    pattern: str
    least: int = 1
    most: int = 1
    may_be_unnamed: bool = False
    inlined: bool = False

    def accepts(self, name):
        if name is None:
            return self.may_be_unnamed
        return re.fullmatch(self.pattern, name) is not None


def step(item):
    """A plain string in a chain stands for exactly one frame of exactly that name."""
    return item if isinstance(item, Step) else Step(re.escape(item))


def like(pattern):
    return Step(pattern)


def libc(name):
    """A C library function under any of its aliases."""
    return Step(rf"(__GI_)?_*(libc_)?({name})(_2|_alias_\d)?")


def repeated(item, least=1, most=UNBOUNDED):
    return replace(step(item), least=least, most=most)


def optional(item):
    return repeated(item, 0, 1)


def or_unnamed(item):
    """The frame must be there, but the name may not be available to any tool."""
    return replace(step(item), may_be_unnamed=True)


def inlined(item):
    return replace(step(item), inlined=True)


# Frames of a language runtime that the case makes no claim about.
ANY_FRAMES = Step(".*", 0, UNBOUNDED, may_be_unnamed=True)

SIGNAL_TRAMPOLINE = optional(or_unnamed(like("__restore_rt|<signal handler called>")))

# What may truly lie beyond main or a thread's start function.
C_RUNTIME = libc("start|start_main|start_main_impl|start_call_main|start_thread|clone3?")


class PerRange(list):
    """One chain for each address range in the phase's ledger line, in that order."""


@dataclass
class Case:
    name: str
    about: str
    build: str  # shell, run in an empty directory with $SRC, $CFLAGS and $CC set
    phases: dict  # ledger label -> chain (innermost first) or PerRange
    run: str = "./app"  # one command line without shell syntax
    script: str = ""  # shell; if given, this is run instead
    kernel: list = field(default_factory=list)  # if given, the whole kernel half
    also_true: str = ""  # pattern of names that are not false, though no chain has them
    same_address: bool = False  # the phases must turn out to share their hot address
    open_ended: bool = False  # no way up is defined beyond the chain: a cut there is fine
    writes_perf_map: bool = False  # /tmp/perf-PID.map is to be removed afterwards

    def chains(self, label):
        chains = self.phases[label]
        if not isinstance(chains, PerRange):
            chains = [chains]
        return [[step(item) for item in chain] for chain in chains]

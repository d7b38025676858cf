"""What stacktap's output is reduced to."""
import re
from dataclasses import dataclass, field
from typing import Optional

# Symbol versions, compiler clones and Rust's hashes say nothing about which function it is.
DECORATION = re.compile(
    r"(@@?[A-Z]\w*[\d.]*|\.(constprop|isra|part|llvm)\.\d+|\.abi0| \[clone [^\]]*\]|::h[0-9a-f]{16})+$"
)


def plain(name):
    """The name without decoration; None for a frame that has none."""
    return DECORATION.sub("", name) if name else None


@dataclass
class Stack:
    """`count` samples with the same frames: names, innermost first, None where unnamed."""

    kernel: list = field(default_factory=list)
    user: list = field(default_factory=list)
    pc: Optional[int] = None  # run-time address of the innermost user frame
    count: int = 1
    kernel_cut: bool = False  # the tool itself says that this half is incomplete
    user_cut: bool = False

    def describe(self):
        def half(names, cut):
            shown = [name or "?" for name in names]
            if len(shown) > 14:
                shown[8:-4] = [f"({len(shown) - 12} more)"]
            return " < ".join(shown + ["(truncated)"] * cut)

        user = half(self.user, self.user_cut) or "(no user frames)"
        kernel = half(self.kernel, self.kernel_cut)
        return f"{kernel} || {user}" if kernel else user

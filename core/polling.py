"""Waiting without the GIL for a word of memory to change, which is quicker to return from than sleeping."""

from .compiler.intrinsics import yield_cpu
from .compiler.jit import Array, kernel

POLL_COUNT = 2500
"""Two or three milliseconds' worth."""


@kernel
def wait_for_change(counter: Array, old: int) -> bool:
    """True once `counter[0]` is not `old`, or False after a timeout. Other work on this core goes first."""
    for _ in range(POLL_COUNT):
        if counter[0] != old:
            return True
        yield_cpu()
    return False

"""Keeping the C heap from growing over a long run."""

import ctypes
import sys
from itertools import count

_PASSES_PER_TRIM = 8
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
_passes = count(1)


def count_pass() -> None:
    """Tensors of ever new sizes leave holes that glibc neither reuses nor gives back: half a
    gigabyte over a novel. So every few passes, ask it to return the free pages."""
    if next(_passes) % _PASSES_PER_TRIM == 0 and _trim is not None:
        _trim(0)

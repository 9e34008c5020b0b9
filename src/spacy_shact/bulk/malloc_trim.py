"""Keeping the C heap from growing over a long run.

Tensors of ever new sizes leave holes that glibc neither reuses nor gives back: a gigabyte
over a collection. Asking it for the free pages after every pass would cost a tenth of the
speed, as the next pass has to fetch them again. So it is asked when the process has grown.
"""

import ctypes
import mmap
import sys
from collections.abc import Callable
from pathlib import Path

_SLACK_BYTES = 192 << 20
_STATUS = Path("/proc/self/statm")


class Heap:
    def __init__(self, trim: Callable[[int], object], resident_bytes: Callable[[], int]) -> None:
        self._trim, self._resident_bytes = trim, resident_bytes
        self._lowest = sys.maxsize  # since the last trim

    def check(self) -> None:
        resident = self._resident_bytes()
        self._lowest = min(self._lowest, resident)
        if resident > self._lowest + _SLACK_BYTES:
            self._trim(0)
            self._lowest = self._resident_bytes()


_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if _STATUS.exists() else None
_heap = _trim and Heap(_trim, lambda: int(_STATUS.read_bytes().split()[1]) * mmap.PAGESIZE)


def check_heap() -> None:
    if _heap:
        _heap.check()

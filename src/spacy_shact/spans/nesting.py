"""How deep spans lie in one another."""

from bisect import bisect_left, insort
from collections.abc import Iterable


def nesting_depths(
    spans: Iterable[tuple[int, int]], also: Iterable[tuple[int, int]] = ()
) -> dict[tuple[int, int], int]:
    """RETURNS for each (start, end) how many other extents contain it: 0 for an outermost.

    also: extents that get a depth too, and contain nothing.
    """
    depths, outer = {}, set(spans)
    open_ends: list[int] = []  # sorted
    for start, end in sorted(outer.union(also), key=lambda span: (span[0], -span[1])):
        del open_ends[: bisect_left(open_ends, start + 1)]
        depths[start, end] = len(open_ends) - bisect_left(open_ends, end)
        if (start, end) in outer:
            insort(open_ends, end)
    return depths

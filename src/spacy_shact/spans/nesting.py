"""Which spans lie in which, and how deep."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator, Sequence

from .discontinuous import MentionKey, pairs

Extent = tuple[int, int]


def nesting_depths(spans: Iterable[Extent], also: Iterable[Extent] = ()) -> dict[Extent, int]:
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


def find_holders(mentions: Sequence[MentionKey]) -> Iterator[list[int]]:
    """Yield for each mention those that hold all of its fragments, itself too, by their numbers.

    Fragments are compared, and not whole mentions, of which any number can reach across a text.
    """
    owners: dict[Extent, list[int]] = {}
    for number, mention in enumerate(mentions):
        for extent in pairs(mention.cuts):
            owners.setdefault(extent, []).append(number)
    around: dict[Extent, list[Extent]] = {}
    unfinished: list[Extent] = []
    for start, end in sorted(owners, key=lambda extent: (extent[0], -extent[1])):
        unfinished = [other for other in unfinished if other[1] >= start] + [(start, end)]
        around[start, end] = [other for other in unfinished if other[1] >= end]

    def holds(outer: MentionKey, inner: MentionKey) -> bool:
        return all(
            any(first <= start and end <= last for first, last in pairs(outer.cuts))
            for start, end in pairs(inner.cuts)
        )

    for mention in mentions:
        # A fragment that many mentions share, such as a common head word, narrows nothing down.
        rarest = min(pairs(mention.cuts), key=lambda e: sum(len(owners[x]) for x in around[e]))
        others = (number for extent in around[rarest] for number in owners[extent])
        yield [number for number in others if holds(mentions[number], mention)]

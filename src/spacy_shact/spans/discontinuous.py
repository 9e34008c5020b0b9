"""A mention as its cuts: the start and the end of each fragment, in order.

A continuous span is a mention of one fragment.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from ..constants import MAX_FRAGMENTS, REACH

Cuts = tuple[int, ...]


class MentionKey(NamedTuple):
    """What makes two mentions the same. The cuts count characters, letters, tokens or words."""

    cuts: Cuts
    label: str

    @property
    def start(self) -> int:
        return self.cuts[0]

    @property
    def end(self) -> int:
        return self.cuts[-1]

    @property
    def is_continuous(self) -> bool:
        return len(self.cuts) == 2

    def to_row(self) -> list[Any]:
        """As a Doc stores it: [label, start, end, ...]."""
        return [self.label, *self.cuts]

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> "MentionKey":
        return cls(tuple(row[1:]), row[0])

    def moved(self, by: int) -> "MentionKey":
        return MentionKey(tuple(cut + by for cut in self.cuts), self.label)


def pairs(cuts: Sequence[int]) -> list[tuple[int, int]]:
    return list(zip(cuts[::2], cuts[1::2], strict=True))


def join(fragments: Iterable[Sequence[int]]) -> Cuts:
    """Fragments that touch or overlap become one, and empty ones go."""
    cuts: list[int] = []
    for start, end in sorted(map(tuple, fragments)):
        if cuts and start <= cuts[-1]:
            cuts[-1] = max(cuts[-1], end)
        elif start < end:
            cuts += [start, end]
    return tuple(cuts)


def have_overlaps(mentions: Iterable[MentionKey]) -> bool:
    """Whether any two of these distinct mentions share a word."""
    fragments = sorted(pair for mention in mentions for pair in pairs(mention.cuts))
    return any(start < end for (_, end), (start, _) in pairwise(fragments))


def is_within_reach(cuts: Cuts, boundaries: Sequence[int]) -> bool:
    """Whether a model can return a discontinuous mention. boundaries: of the segments."""
    return (
        len(cuts) <= 2 * MAX_FRAGMENTS
        and all(after - before <= REACH for before, after in pairwise(cuts))
        and cuts[-1] <= boundaries[bisect_right(boundaries, cuts[0])]
    )

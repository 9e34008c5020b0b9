"""A mention with gaps as its cuts: the start and the end of each fragment, in order."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise

from spacy.tokens import Doc, Span

from ..constants import MAX_FRAGMENTS, REACH
from .char_spans import TokenOffsets
from .groups import read_chains

Cuts = tuple[int, ...]
Gapped = tuple[Cuts, str]  # in words, and the label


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


def is_within_reach(cuts: Cuts, boundaries: Sequence[int]) -> bool:
    """Whether a model can return it. boundaries: of the segments."""
    return (
        len(cuts) <= 2 * MAX_FRAGMENTS
        and all(after - before <= REACH for before, after in pairwise(cuts))
        and cuts[-1] <= boundaries[bisect_right(boundaries, cuts[0])]
    )


def read_fragments(doc: Doc, spans_key: str) -> list[list[Span]]:
    """RETURNS the fragments of each mention."""
    if not (chains := read_chains(doc, spans_key)):
        return []
    tokens = TokenOffsets(doc)
    return [[tokens.span(entry.span) for entry in chain] for chain in chains]

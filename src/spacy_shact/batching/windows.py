"""Windows, which the encoder sees, and their grouping into batches."""

from itertools import pairwise
from typing import NamedTuple

import numpy

from .preprocess import PreparedDoc
from .protocol import Traits

# With context, neighbouring segments share a window up to this many pieces, so that
# they are each other's context and are encoded once.
_PACKED_PIECES = 128


class Window(NamedTuple):
    doc: PreparedDoc
    boundaries: list[int]  # of its segments, in words
    first_piece: int  # context included
    end_piece: int

    @property
    def n_pieces(self) -> int:
        return self.end_piece - self.first_piece

    @property
    def n_words(self) -> int:
        return self.boundaries[-1] - self.boundaries[0]

    @property
    def words(self) -> slice:
        return slice(self.boundaries[0], self.boundaries[-1])


def make_windows(
    doc: PreparedDoc, boundaries: numpy.ndarray, capacity: int, context: int
) -> list[Window]:
    """Put each segment of one Doc in exactly one window."""
    edges, offsets = boundaries.tolist(), doc.pieces.offsets[boundaries].tolist()
    if not context:  # each segment has a window to itself
        return [Window(doc, edges[i : i + 2], *pair) for i, pair in enumerate(pairwise(offsets))]
    most_packed = min(max(_PACKED_PIECES, 2 * context), capacity - 2 * context)
    firsts: list[int] = []  # each window's first segment
    for segment, end in enumerate(offsets[1:]):
        if not firsts or end - offsets[firsts[-1]] > most_packed:
            firsts.append(segment)
    windows = []
    for first, last in pairwise([*firsts, len(edges) - 1]):
        start, end = offsets[first], offsets[last]
        margin = min(context, (capacity - (end - start)) // 2)
        pieces = max(start - margin, 0), min(end + margin, len(doc.pieces.ids))
        windows.append(Window(doc, edges[first : last + 1], *pieces))
    return windows


def group_windows(windows: list[Window], traits: Traits) -> list[list[int]]:
    """RETURNS the windows of each pass, by their numbers: those of like length, longest first."""
    lengths = [window.n_pieces for window in windows]
    ordered = sorted(range(len(windows)), key=lengths.__getitem__, reverse=True)
    groups, done = [], 0
    while done < len(ordered):
        padded_length = lengths[ordered[done]] + 2  # with the special pieces at its ends
        groups.append(ordered[done : done + max(1, traits.pass_pieces // padded_length)])
        done += len(groups[-1])
    return groups

"""Windows, which the encoder sees, and their grouping into batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy

from .preprocess import PreparedDoc
from .protocol import Traits

# With context, neighbouring segments share a window up to this many pieces, so that
# they are each other's context and are encoded once.
_PACKED_PIECES = 128


@dataclass
class Window:
    doc: PreparedDoc
    boundaries: list[int]  # of its segments, in words
    first_piece: int  # context included
    end_piece: int

    @property
    def n_pieces(self) -> int:
        return self.end_piece - self.first_piece

    @property
    def words(self) -> slice:
        return slice(self.boundaries[0], self.boundaries[-1])


def make_windows(
    doc: PreparedDoc, boundaries: numpy.ndarray, capacity: int, context: int
) -> list[Window]:
    """Put each segment of one Doc in exactly one window."""
    offsets = doc.pieces.offsets
    room = capacity - 2 * context
    # Without context, each segment has a window to itself.
    most_packed = min(max(_PACKED_PIECES, 2 * context), room) if context else 0
    groups: list[list[int]] = []
    for start, end in pairwise(boundaries.tolist()):
        if groups and offsets[end] - offsets[groups[-1][0]] <= most_packed:
            groups[-1].append(end)
        else:
            groups.append([start, end])
    windows = []
    for group in groups:
        first, end = int(offsets[group[0]]), int(offsets[group[-1]])
        margin = min(context, (capacity - (end - first)) // 2)
        windows.append(
            Window(doc, group, max(first - margin, 0), min(end + margin, len(doc.pieces.ids)))
        )
    return windows


def group_windows(windows: list[Window], traits: Traits) -> Iterator[list[Window]]:
    """Group windows of like length, longest first, within the budget of one pass."""
    ordered = sorted(windows, key=lambda window: -window.n_pieces)
    done = 0
    while done < len(ordered):
        padded_length = ordered[done].n_pieces + 2  # with the special pieces at its ends
        size = max(1, traits.pass_pieces // padded_length)
        yield ordered[done : done + size]
        done += size

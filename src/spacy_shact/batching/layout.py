"""Where a batch's pieces and words lie, worked out on the host so that no device is waited for."""

from dataclasses import dataclass

import numpy
from numpy import ndarray

from .arrays import BatchArrays


@dataclass
class Rows:
    """A flat list of items, and the padded rows of unequal length that they form.

    flat  a b c d e      padded  a b c
    lengths  3 2                 d e .
    """

    lengths: ndarray  # (n_rows,)
    offsets: ndarray  # (n_rows,): each row's first item
    mask: ndarray  # (n_rows, n_columns): False at padding
    items: ndarray  # (n_rows, n_columns): the item in each cell; padding has the first
    row: ndarray  # (n_items,)
    column: ndarray  # (n_items,)
    cells: ndarray  # (n_items,): row * n_columns + column

    @classmethod
    def of(cls, lengths: ndarray | list[int], min_columns: int = 0) -> "Rows":
        lengths = numpy.asarray(lengths, dtype=numpy.int64)
        offsets = lengths.cumsum() - lengths
        columns = numpy.arange(lengths.max(initial=min_columns))
        mask = columns < lengths[:, None]
        cells = numpy.flatnonzero(mask)
        row, column = numpy.divmod(cells, max(len(columns), 1))
        return cls(lengths, offsets, mask, (offsets[:, None] + columns) * mask, row, column, cells)


@dataclass
class Layout:
    windows: Rows  # of pieces
    segments: Rows  # of words
    first_pieces: ndarray  # (n_words,)
    last_pieces: ndarray  # (n_words,)
    gap_cells: (
        ndarray  # (n_gaps,): those of a table (n_segments, n_columns - 1) that are no padding
    )

    @classmethod
    def of(cls, batch: BatchArrays) -> "Layout":
        segments = Rows.of(batch.segment_lengths, min_columns=2)  # so the table is never empty
        return cls(
            Rows.of(batch.window_lengths),
            segments,
            batch.first_pieces,
            batch.last_pieces,
            numpy.flatnonzero(segments.mask[:, 1:]),
        )

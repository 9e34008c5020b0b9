"""Which candidates get a second look, and what they are shown then.

All index arithmetic is here, on the host, so no shape in the network depends on a value.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy
from numpy import ndarray

from .arrays import Candidates
from .layout import Layout, Rows


@dataclass
class Survivors:
    """The candidates that are not pruned, in window order."""

    rows: ndarray  # (n_survivors,): of the candidates
    relatives: ndarray  # (n_survivors, 3): also rows of the candidates
    weights: ndarray  # (n_survivors, 3): the relatives' scores, or zero where there is none


@dataclass
class Markers:
    """Two for each marked span: at its first piece, and at its last."""

    rows: ndarray  # (n_marked,): of the candidates
    pieces: ndarray  # (2 * n_marked,)
    positions: ndarray  # (2 * n_marked,): in their windows
    grid: Rows  # of the markers, by window; only windows with markers take part
    text_pieces: ndarray  # (n_windows, n_columns): of those windows
    text_mask: ndarray  # (n_windows, n_columns): False at padding


@dataclass
class Route:
    survivors: Survivors
    marked: ndarray  # (n_marked,): rows of the survivors
    markers: Markers | None  # None if no span is marked


@dataclass(frozen=True)
class Routing:
    """The default classifier's rule, under torch and in an exported pipeline.

    first score:  0 ..... prune_below ............ 0.5 ± margin ............ 1
                   pruned              corrected    marked too    corrected
    """

    prune_below: float
    margin: float | None  # None if no span is ever marked

    def plan(
        self,
        layout: Layout,
        spans: ndarray,
        scores: ndarray,
        keep: ndarray | bool = False,
        n_marked: int | None = None,
    ) -> Route | None:
        """spans (n_spans, 2); scores (n_spans,): each one's highest, from the first look.

        keep, n_marked: for training. Those spans survive in any case, and that many survivors are
            marked, the nearest to 0.5 first.
        RETURNS None if no span survives.
        """
        rows = numpy.flatnonzero((scores >= self.prune_below) | keep)
        if not len(rows):
            return None
        rows = rows[spans[rows, 0].argsort(kind="stable")]
        others, weights = find_relatives(layout.segments, spans[rows], scores[rows])
        doubt = numpy.abs(scores[rows] - 0.5)
        if self.margin is None:
            marked = rows[:0]
        elif n_marked is None:
            marked = numpy.flatnonzero(doubt <= self.margin)
        else:
            marked = numpy.sort(doubt.argsort(kind="stable")[:n_marked])
        markers = place_markers(layout, spans, rows[marked]) if len(marked) else None
        return Route(Survivors(rows, rows[others], weights), marked, markers)


def follow_route(
    route: Route | None,
    features: Any,
    logits: Any,
    mark: Callable[[Markers], Any],
    correct: Callable[[Survivors, Any], Any],
    upload: Callable[[ndarray], Any] = numpy.asarray,
) -> tuple[ndarray, Any]:
    """Take the second look, on arrays or on tensors. `upload` makes one of those from an array.

    features (n_spans, width), logits (n_spans, n_labels): from the first look.
    mark: gives what the markers find, (n_marked, width).
    correct: gives the verdict, from those findings as (n_survivors, width), zero if not marked.
    RETURNS the survivors' rows, and the verdict (n_survivors, n_labels).
    """
    if route is None:
        return numpy.arange(0), logits[:0]
    found = features if route.markers is None else mark(route.markers)
    place = numpy.full(len(route.survivors.rows), -1)  # of each survivor in `found`
    place[route.marked] = numpy.arange(len(route.marked))
    marks = found[upload(place.clip(min=0))] * upload(place[:, None] >= 0)
    return route.survivors.rows, correct(route.survivors, marks)


def find_relatives(segments: Rows, spans: ndarray, scores: ndarray) -> tuple[ndarray, ndarray]:
    """For each span, three others:

        the likeliest around it with the same start     [[IL-2] gene]
        the likeliest around it with an earlier start   [human [IL-2]]
        the likeliest inside it

    spans (n_spans, 2), by start; scores (n_spans,).
    RETURNS their rows and their scores, each (n_spans, 3). The score is zero where there is none.
    """
    grid = Rows.of(numpy.bincount(segments.row[spans[:, 0]]))
    others = grid.items[grid.row]  # (n_spans, n_columns): all in the span's segment
    start, end, starts, ends = spans[:, :1], spans[:, 1:], spans[others, 0], spans[others, 1]
    holds, lies_in = (starts <= start) & (end <= ends), (start <= starts) & (ends <= end)
    around = holds & ~lies_in
    kinds = numpy.stack(
        [around & (starts == start), around & (starts < start), lies_in & ~holds], 1
    )
    weights = kinds * (scores[others] * grid.mask[grid.row])[:, None]
    return grid.offsets[grid.row, None] + weights.argmax(axis=2), weights.max(axis=2)


def place_markers(layout: Layout, spans: ndarray, rows: ndarray) -> Markers:
    """rows: of the spans to mark, in window order."""
    windows, (starts, ends) = layout.windows, spans[rows].T
    pieces = numpy.stack([layout.first_pieces[starts], layout.last_pieces[ends - 1]], 1).ravel()
    used, counts = numpy.unique(windows.row[pieces], return_counts=True)
    texts = used, slice(windows.lengths[used].max())
    return Markers(
        rows,
        pieces,
        windows.column[pieces],
        Rows.of(counts),
        windows.items[texts],
        windows.mask[texts],
    )


def scored_nodes(spans: ndarray, distances: ndarray, rows: ndarray, scores: ndarray) -> Candidates:
    """scores (n_rows, n_labels): of these rows of the spans. The others are pruned."""
    table = numpy.zeros((len(spans), scores.shape[1]), numpy.float32)
    pruned = numpy.ones(len(spans), bool)
    table[rows], pruned[rows] = scores, False
    return Candidates(spans, table, pruned, distances)

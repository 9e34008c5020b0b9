"""Docs of any length through a model: into windows and passes, and back to their candidates."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy
from numpy import ndarray
from spacy.vocab import Vocab

from ..constants import MAX_FRAGMENTS
from .arrays import Candidates, SearchPaths
from .collate import make_batch
from .preprocess import PreparedDoc
from .protocol import PassHalved, Predictor
from .segments import inference_segments
from .windows import Window, group_windows, make_windows

_PROBE_PIECES = 192


@dataclass
class Reader:
    model: Predictor
    vocab: Vocab
    n_labels: int
    precision: str

    def __post_init__(self) -> None:
        self.traits = self.model.traits()

    def start(self, docs: list[PreparedDoc]) -> "Passes":
        """Windows never mix Docs, so no Doc affects another."""
        capacity, context, windows = self.traits.capacity, self.traits.context, []
        firsts = list(accumulate((len(doc.words) for doc in docs), initial=0))
        places = []
        for doc, first in zip(docs, firsts, strict=False):
            boundaries = inference_segments(doc, capacity, partial(self._probe, doc))
            windows += (own := make_windows(doc, boundaries, capacity, context))
            places += [first + window.boundaries[0] for window in own]
        return Passes(self, windows, places, firsts)

    def _probe(self, doc: PreparedDoc, start: int, end: int) -> tuple[ndarray, ndarray]:
        """Read a long stretch in overlapping windows, to learn where it can be cut."""
        offsets = doc.pieces.offsets
        size = min(_PROBE_PIECES, self.traits.capacity)
        windows, first, last = [], start, start
        while last < end:
            reach = int(offsets.searchsorted(offsets[first] + size, side="right")) - 1
            last = min(max(reach, first + 1), end)
            windows.append(Window(doc, [first, last], int(offsets[first]), int(offsets[last])))
            first = max(first + 1, last - (last - first) // 4)
        widths, covered = numpy.zeros((2, end + 1 - start))
        margins = numpy.zeros(end + 1 - start)  # a gap's width is read where it is most central
        for window, found in self._read_apart(windows):
            first, last = (bound - start for bound in window.boundaries)
            spans, scores = found.spans + first, found.scores.max(axis=1)
            for row in numpy.flatnonzero(scores > 0.05):
                inner = covered[spans[row, 0] + 1 : spans[row, 1]]
                numpy.maximum(inner, scores[row], out=inner)
            if found.distances is not None:
                # A merge is followed by its left child, which ends at the gap that it closes.
                merges = numpy.flatnonzero(spans[:, 1] - spans[:, 0] > 1)
                gaps = spans[merges + 1, 1]
                margin = numpy.minimum(gaps - first, last - gaps)
                better = margin > margins[gaps]
                margins[gaps[better]] = margin[better]
                widths[gaps[better]] = found.distances[merges[better]]
        return widths, covered

    def _read_apart(self, windows: list[Window]) -> Iterator[tuple[Window, Candidates]]:
        """Yield each window with its candidates, as if it were a Doc."""
        for rows in group_windows(windows, self.traits):
            group = [windows[row] for row in rows]
            firsts = list(accumulate((window.n_words for window in group), initial=0))
            yield from zip(group, Passes(self, group, firsts[:-1], firsts).finish(), strict=True)


class Passes:
    """The passes over some Docs. A GPU starts on them at once, and the host is free until `finish`.

    All words of those Docs are numbered in one run, so that their candidates are sorted at once.
    """

    def __init__(
        self, reader: Reader, windows: list[Window], places: list[int], firsts: list[int]
    ) -> None:
        """places: the number of each window's first word. firsts: the same of each Doc, and then
        the number of words."""
        self._reader, self._windows, self._firsts = reader, windows, firsts
        self._places = numpy.array(places, int)
        # The windows of each pass with its words' states, for `Predictor.describe`.
        self.word_states: list[tuple[list[Window], Any]] = []
        self._results = self._start()

    def _start(self) -> Iterable[tuple[list[int], Candidates]]:
        reader, windows = self._reader, self._windows
        while True:
            groups = group_windows(windows, reader.traits)
            batches = (
                make_batch([windows[row] for row in rows], reader.traits, reader.vocab)
                for rows in groups
            )
            try:
                return zip(groups, reader.model.find(batches, reader.precision), strict=True)
            except PassHalved:
                reader.traits = reader.model.traits()

    def finish(self) -> list[Candidates]:
        """RETURNS each Doc's candidates in reading order, parents before their children."""
        while True:
            try:
                return self._by_doc(self._collect())
            except PassHalved:
                self._reader.traits = self._reader.model.traits()
            self._results = self._start()

    def _collect(self) -> Candidates:
        traits, n_labels, n_words = self._reader.traits, self._reader.n_labels, self._firsts[-1]
        # Results that were kept pass by pass would lie scattered among the network's freed
        # tensors, and keep the heap from shrinking. So they have their room beforehand.
        table = _Table(2 * n_words, n_labels)
        paths = [SearchPaths(numpy.zeros((0, 2 * MAX_FRAGMENTS), int), table.scores[:0])]
        self.word_states = []
        for rows, found in self._results:
            windows = [self._windows[row] for row in rows]
            sizes = numpy.array([window.n_words for window in windows])
            shifts = (self._places[rows] - sizes.cumsum() + sizes).repeat(sizes)  # by word
            table.add(found, shifts[found.spans[:, :1]])
            if found.paths is not None:
                cuts = found.paths.cuts
                moved = numpy.where(cuts < 0, -1, cuts + shifts[cuts[:, :1]])
                paths.append(SearchPaths(moved, found.paths.scores))
            if found.word_states is not None:
                self.word_states.append((windows, found.word_states))
        whole = table.in_order(traits.has_tree)
        if traits.has_discontinuous:
            cuts = numpy.concatenate([part.cuts for part in paths])
            order = cuts[:, 0].argsort(kind="stable")
            whole.paths = SearchPaths(cuts[order], numpy.vstack([x.scores for x in paths])[order])
        return whole

    def _by_doc(self, whole: Candidates) -> list[Candidates]:
        parts, firsts = [], self._firsts
        edges = whole.spans[:, 0].searchsorted(firsts).tolist()
        for first, (a, b) in zip(firsts, pairwise(edges), strict=False):
            distances = None if whole.distances is None else whole.distances[a:b]
            spans = whole.spans[a:b] - first
            parts.append(Candidates(spans, whole.scores[a:b], whole.pruned[a:b], distances))
        if (paths := whole.paths) is not None:
            edges = paths.cuts[:, 0].searchsorted(firsts).tolist()
            for part, first, (a, b) in zip(parts, firsts, pairwise(edges), strict=False):
                cuts = numpy.where(paths.cuts[a:b] < 0, -1, paths.cuts[a:b] - first)
                part.paths = SearchPaths(cuts, paths.scores[a:b])
        return parts


class _Table:
    """The columns of `Candidates`, with room to add rows."""

    def __init__(self, size: int, n_labels: int) -> None:
        self.spans = numpy.empty((size, 2), numpy.int64)
        self.scores = numpy.empty((size, n_labels), numpy.float32)
        self.pruned, self.distances = numpy.empty(size, bool), numpy.empty(size, numpy.float32)
        self._n_rows = 0

    def add(self, found: Candidates, shifts: ndarray) -> None:
        rows = slice(self._n_rows, self._n_rows + len(found.spans))
        if rows.stop > len(self.spans):  # a model without a tree may have more than two a word
            for name in ("spans", "scores", "pruned", "distances"):
                column = getattr(self, name)
                setattr(self, name, numpy.resize(column, (2 * rows.stop, *column.shape[1:])))
        self.spans[rows], self.scores[rows] = found.spans + shifts, found.scores
        self.pruned[rows] = found.pruned
        if found.distances is not None:
            self.distances[rows] = found.distances
        self._n_rows = rows.stop

    def in_order(self, has_tree: bool) -> Candidates:
        starts, ends = self.spans[: self._n_rows].T
        order = ((starts << 32) - ends).argsort()
        columns = (self.spans, self.scores, self.pruned, self.distances)
        spans, scores, pruned, distances = (column.take(order, axis=0) for column in columns)
        return Candidates(spans, scores, pruned, distances if has_tree else None)

"""Raising the scores of the candidates that a term list speaks for. No score is lowered."""

from bisect import bisect_left
from collections.abc import Callable

import numpy

from ...batching.arrays import Candidates
from .evidence import Worth
from .matches import Match

_PRUNED_SCORE = 0.002  # what a span that the network has pruned is taken to score


class Hints:
    """Of one Doc."""

    def __init__(
        self,
        matches: list[Match],
        worth_of: Callable[[Match], Worth | None],
        strength: float,
    ) -> None:
        self.strength = strength
        self._matches = [(match, worth) for match in matches if (worth := worth_of(match))]

    def apply(self, found: Candidates, words: slice) -> None:
        """found: the candidates among these words."""
        edges = words.start, words.stop
        low, high = (bisect_left(self._matches, i, key=lambda pair: pair[0].start) for i in edges)
        if low == high:
            return
        (starts, ends), scores = found.spans.T, found.scores
        shifts = numpy.zeros_like(scores)
        for match, worth in self._matches[low:high]:
            start, end = match.start, match.end
            is_near = (starts == start) & (ends >= end) | (starts < start) & (ends == end)
            rows = numpy.flatnonzero(is_near)
            is_exact = ends[rows] - starts[rows] == end - start
            for row in rows[is_exact]:
                shifts[row] = numpy.maximum(shifts[row], worth.exact)
            likeliest = (scores[rows] * (worth.around > 0)).max(axis=1) + _PRUNED_SCORE * is_exact
            if likeliest.any():
                row = rows[likeliest.argmax()]
                shifts[row] = numpy.maximum(shifts[row], worth.around)
        cells = shifts.nonzero()
        before = scores[cells].clip(min=_PRUNED_SCORE)
        raised = before * numpy.exp(self.strength * shifts[cells])
        scores[cells] = raised / (raised + (1 - before))
        found.pruned[cells[0]] = False

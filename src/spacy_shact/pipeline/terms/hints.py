"""Raising the scores of the candidates that a term list speaks for. No score is lowered."""

from bisect import bisect_left
from collections.abc import Callable

import numpy

from ...batching.arrays import Candidates
from ...text.plain_text import PlainText
from .evidence import Worth
from .matches import ACRONYM, Match

_PRUNED_SCORE = 0.002  # what a span that the network has pruned is taken to score


class Hints:
    """Of one Doc."""

    def __init__(
        self,
        plain: PlainText,
        matches: list[Match],
        worth_of: Callable[[Match], Worth | None],
        strength: float,
    ) -> None:
        self.strength = strength
        weighed = [(match, worth) for match in matches if (worth := worth_of(match))]
        self._matches = [((match.start, match.end), worth) for match, worth in weighed]
        # An abbreviation is as good as the match that ends its long form.
        by_end = {
            m.end: w.short_form for m, w in weighed if m.kind != ACRONYM and w.short_form.any()
        }
        uses = plain.abbreviations() if by_end else ()
        self._shorts = [(short, by_end[end]) for short, (_, end) in uses if end in by_end]

    def apply(self, found: Candidates, words: slice) -> None:
        """found: the candidates among these words."""
        matches, shorts = (_between(own, words) for own in (self._matches, self._shorts))
        if not matches and not shorts:
            return
        (starts, ends), scores = found.spans.T, found.scores
        shifts = numpy.zeros_like(scores)
        for (start, end), worth in matches:
            rows = ((starts == start) & (ends >= end) | (starts < start) & (ends == end)).nonzero()[
                0
            ]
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
        for (start, end), rates in shorts:
            for row in ((starts == start) & (ends == end)).nonzero()[0]:
                label = (rates * (scores[row] + _PRUNED_SCORE)).argmax()
                scores[row, label] += (1 - scores[row, label]) * rates[label] * self.strength
                found.pruned[row] = False


def _between(hints: list, words: slice) -> list:
    low, high = (
        bisect_left(hints, i, key=lambda hint: hint[0][0]) for i in (words.start, words.stop)
    )
    return hints[low:high]

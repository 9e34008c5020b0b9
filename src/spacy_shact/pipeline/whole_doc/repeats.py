"""A span that the network doubts follows the same words elsewhere in its Doc.

"Jordan said" shows what Jordan is, and "the talks with Jordan" does not.
"""

from collections.abc import Sequence

import numpy
from numpy import ndarray

from ...batching.arrays import Candidates
from ...constants import SCORE_FLOOR
from ...text.plain_text import PlainText

_OWN_VOTES = 0.5  # what a span's own score weighs, beside one of its repeats
# Below this, a score rises less, and zero stays zero: a sure verdict outweighs any repeats.
_DOUBTED = 0.1


def follow_repeats(plain: PlainText, found: Candidates) -> None:
    """Change the scores in place. found: all of the Doc's candidates."""
    is_likely = found.scores.max(axis=1, initial=0) >= SCORE_FLOOR
    rows, groups = _same_words(plain.words, found.spans, is_likely)
    scores = found.scores[rows].astype(float)
    # "York" in "New York" says nothing of "York" alone, and learns nothing from it.
    alone = 1 - _best_around(found.spans[rows], scores.max(axis=1, initial=0))[:, None]
    n_votes, in_favour = _sum_of_others(alone, groups), _sum_of_others(alone * scores, groups)
    mean = (in_favour + _OWN_VOTES * scores) / (n_votes + _OWN_VOTES)
    # A score moves towards the mean of its repeats, as far as the network is in doubt.
    doubt = numpy.where(mean > scores, numpy.minimum(scores / _DOUBTED, 1), 1 - scores)
    found.scores[rows] = (scores + alone * doubt * (mean - scores)).clip(0, 1)


def _sum_of_others(values: ndarray, groups: ndarray) -> ndarray:
    """RETURNS for each row the sum of the other rows of its group."""
    totals = numpy.zeros_like(values)
    numpy.add.at(totals, groups, values)
    return totals[groups] - values


def _same_words(
    words: Sequence[str], spans: ndarray, is_likely: ndarray
) -> tuple[ndarray, ndarray]:
    """RETURNS the rows that read like a likely span, and for each a number of its words.

    Case tells "Turkey" from "turkey", but a headline's "TURKEY" reads like the first.
    """
    words = [word.title() if word.isupper() else word for word in words]
    likely = dict.fromkeys(tuple(words[start:end]) for start, end in spans[is_likely].tolist())
    numbers = {text: number for number, text in enumerate(likely)}
    shapes = {(text[0], len(text)) for text in likely}
    groups = numpy.array(
        [
            numbers.get(tuple(words[start:end]), -1)
            if (words[start], end - start) in shapes
            else -1
            for start, end in spans.tolist()
        ],
        int,
    )
    return numpy.flatnonzero(groups >= 0), groups[groups >= 0]


def _best_around(spans: ndarray, scores: ndarray) -> ndarray:
    """RETURNS for each span the highest score of a span that holds it."""
    best = numpy.zeros(len(spans))
    order = numpy.lexsort((-spans[:, 1], spans[:, 0]))
    by_end: dict[int, float] = {}  # of the spans that have started
    for row, (start, end), score in zip(
        order.tolist(), spans[order].tolist(), scores[order].tolist(), strict=True
    ):
        by_end = {last: high for last, high in by_end.items() if last > start}
        best[row] = max((high for last, high in by_end.items() if last >= end), default=0)
        by_end[end] = max(score, by_end.get(end, 0))
    return best

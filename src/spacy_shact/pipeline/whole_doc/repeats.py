"""A span that the network doubts follows the same words elsewhere in its Doc.

"Jordan said" shows what Jordan is, and "the talks with Jordan" does not.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy
from numpy import ndarray
from spacy.strings import hash_string  # type: ignore[attr-defined]

from ...batching.arrays import Candidates
from ...constants import SCORE_FLOOR
from ...text.plain_text import PlainText

_OWN_VOTES = 0.5  # what a span's own score weighs, beside one of its repeats
# Below this, a score rises less, and zero stays zero: a sure verdict outweighs any repeats.
_DOUBTED = 0.1
_HOLDERS_AT_ONCE = 256  # which bounds the memory of their pairs with the spans inside them
_ODD = numpy.uint64(0x9E3779B97F4A7C15)  # mixes two hashes


def follow_repeats(plain: PlainText, found: Candidates) -> None:
    """Change the scores in place. found: all of the Doc's candidates."""
    likely = numpy.flatnonzero(found.scores >= SCORE_FLOOR) // found.scores.shape[1]
    if not len(likely):
        return
    rows, groups = _same_words(plain.words, found.spans, likely)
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
    totals = numpy.zeros((groups.max() + 1, values.shape[1]))
    numpy.add.at(totals, groups, values)
    return totals[groups] - values


def _same_words(words: Sequence[str], spans: ndarray, likely: ndarray) -> tuple[ndarray, ndarray]:
    """RETURNS the rows that read like one of the `likely` rows, and a number for each wording.

    Case tells "Turkey" from "turkey", but a headline's "TURKEY" reads like the first.
    """
    hashes = numpy.fromiter(map(_hash_of, words), numpy.uint64, len(words))
    # A span's hash is the sum of those of its words, each weighed by its place in the span.
    places = numpy.arange(len(words) + 1, dtype=numpy.uint64)
    sums = numpy.zeros((2, len(words) + 1), numpy.uint64)
    hashes.cumsum(out=sums[0, 1:])
    (hashes * places[1:]).cumsum(out=sums[1, 1:])
    starts, ends = spans.T
    plain, weighed = (row.take(ends) - row.take(starts) for row in sums)
    keys = (weighed - plain * places[starts]) * _ODD + plain
    wanted = numpy.sort(keys[likely])
    groups = wanted[:-1].searchsorted(keys)
    rows = (wanted[groups] == keys).nonzero()[0]
    return rows, groups[rows]


@lru_cache(maxsize=2**15)
def _hash_of(word: str) -> int:
    return hash_string(word.title() if word.isupper() else word)


def _best_around(spans: ndarray, scores: ndarray) -> ndarray:
    """RETURNS for each span the highest score of a span that holds it."""
    order = numpy.lexsort((-spans[:, 1], spans[:, 0]))
    (starts, ends), scores = spans[order].T, scores[order]
    # Those that start inside a span follow it directly.
    n_inside = starts.searchsorted(ends) - numpy.arange(1, len(spans) + 1)
    holders = (n_inside * scores).nonzero()[0]
    best = numpy.zeros(len(spans))
    for first in range(0, len(holders), _HOLDERS_AT_ONCE):
        some = holders[first : first + _HOLDERS_AT_ONCE]
        counts = n_inside[some]
        outer = some.repeat(counts)
        inner = numpy.arange(len(outer)) + (some + 1 + counts - counts.cumsum()).repeat(counts)
        numpy.maximum.at(best, order[inner], scores[outer] * (ends[inner] <= ends[outer]))
    return best

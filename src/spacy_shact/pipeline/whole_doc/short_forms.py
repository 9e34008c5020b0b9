"""An abbreviation that a Doc defines follows its long form.

After "fish-eye disease (FED)", a later sentence alone does not show what FED is.
"""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

import numpy
from spacy.tokens import Doc

from ...batching.arrays import Candidates
from ...spans.annotation import Annotation
from ...text.abbreviations import find_definitions
from ...text.plain_text import PlainText
from ..terms.lexicon import in_words

# The share of the way that a score moves up to the long form's. Down, it moves by its own doubt:
# in "the hemochromatosis gene (HH)", the words before the brackets are no mention, but HH is.
_UP = 0.8
_LEAST_OVERLAP = 0.5  # of a span that stands for a long form: "England" is not "Bank of England"

Extent = tuple[int, int]  # in words


def follow_long_forms(plain: PlainText, found: Candidates) -> None:
    """Change the scores in place. found: all of the Doc's candidates."""
    uses: dict[Extent, list[Extent]] = defaultdict(list)
    for short, long in plain.abbreviations():
        uses[long].append(short)
    if not uses:
        return
    rows = {(start, end): row for row, (start, end) in enumerate(found.spans.tolist())}
    before = found.scores.copy()
    for (start, end), shorts in uses.items():
        # Some corpora mark "fish-eye disease (FED)" as one mention.
        bracket = next((last + 1 for first, last in shorts if first == end + 1), end)
        near = [
            (rows[first, last], overlap)
            for first in range(2 * start - end, end)
            for last in (end, bracket)
            if (first, last) in rows and (overlap := _overlap(first, start, end)) > _LEAST_OVERLAP
        ]
        if not near:
            continue
        source, _ = max(near, key=lambda pair: before[pair[0]].max() * pair[1])
        first, last = found.spans[source]
        for short in shorts:
            if short in rows and not first <= short[0] < last:
                gap = before[source] - before[row := rows[short]]
                found.scores[row] += gap * numpy.where(gap > 0, _UP, 1 - before[row])
                found.pruned[row] &= found.pruned[source]


def _overlap(first: int, start: int, end: int) -> float:
    """Of two spans with one end, which start at `first` and at `start`."""
    return (end - max(first, start)) / (end - min(first, start))


def marks_short_forms(golds: Iterable[tuple[Doc, Annotation]]) -> bool | None:
    """Whether the abbreviations of gold mentions are mostly marked too. None if there are none.

    golds: references, with their gold in letters.
    """
    marked: dict[str, list[bool]] = defaultdict(list)
    for plain, gold in in_words(pair for pair in golds if find_definitions(pair[0].text)):
        for (first, last), (start, end) in plain.abbreviations():
            longs = (m for m in gold.mentions if m.end == end)
            labels = {m.label for m in longs if _overlap(m.start, start, end) > _LEAST_OVERLAP}
            if labels and not gold.unknown[first:last].any():
                own = (m.label for m in gold.mentions if (m.start, m.end) == (first, last))
                marked[plain.between(first, last)].append(not labels.isdisjoint(own))
    shares = [fmean(uses) for uses in marked.values()]  # each short form counts once
    return fmean([1, *shares]) >= 0.5 if marked else None  # the 1: one exception decides nothing

"""The rules that read a whole Doc, and trying them on a prediction that was made without."""

from collections.abc import Iterable

import numpy

from ...batching.arrays import Candidates
from ...constants import SCORE_FLOOR
from ...spans.discontinuous import MentionKey
from ...text.plain_text import PlainText
from ..decode import Rule
from ..predict import Prediction
from .repeats import follow_repeats
from .short_forms import follow_long_forms

# In their order. A component's `cfg` says under each name whether the rule is "followed".
RULES: dict[str, Rule] = {"abbreviations": follow_long_forms, "repeats": follow_repeats}


def rescore(
    found: Prediction, plain: PlainText, labels: tuple[str, ...], rules: Iterable[Rule]
) -> dict[MentionKey, float]:
    """found: with scores that are not calibrated. RETURNS them as the rules leave them."""
    rows = {(start, end): row for row, (start, end) in enumerate(found.spans.tolist())}
    scores = numpy.zeros((len(rows), len(labels)))
    for mention, score in found.scores.items():
        if mention.is_continuous:
            scores[rows[mention.start, mention.end], labels.index(mention.label)] = score
    candidates = Candidates(found.spans, scores, found.pruned.copy(), None)
    for rule in rules:
        rule(plain, candidates)
    return {
        MentionKey(tuple(found.spans[row].tolist()), labels[n]): float(candidates.scores[row, n])
        for row, n in numpy.argwhere(candidates.scores >= SCORE_FLOOR)
    } | {m: x for m, x in found.scores.items() if not m.is_continuous and x >= SCORE_FLOOR}

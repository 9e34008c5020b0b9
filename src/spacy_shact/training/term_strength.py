"""Checking on the dev set that a term list helps.

The training gold shows how often a match is right, but not what it adds to a network that
knows that gold by heart. A well-trained one may have nothing left to learn from the list.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from spacy.scorer import PRFScore

from ..batching.arrays import Candidates
from ..pipeline.decode import Rule, without_overlaps
from ..pipeline.predict import Prediction
from ..pipeline.terms.hints import Hints
from ..pipeline.terms.lexicon import Lexicon
from ..pipeline.whole_doc.rules import rescore
from ..spans.annotation import Annotation
from ..spans.matching import match_mentions
from ..text.plain_text import PlainText

_STRENGTHS = (1.0, 0.5, 0.25, 0.0)
_THRESHOLDS = (0.2, 0.35, 0.5, 0.65, 0.8)  # each strength is judged at its best
_BY_CHANCE = 0.75  # of one mention's worth of F1, which a weaker setting must gain


def choose_strength(
    lexicon: Lexicon,
    unaided: Sequence[tuple[Prediction, Annotation]],
    labels: tuple[str, ...],
    is_flat: bool,
    rules: Sequence[Rule],
) -> float:
    """unaided: the network's own predictions, with their gold in words."""
    n_gold = sum(len(gold.mentions) for _, gold in unaided)
    scores = score_strengths(lexicon, unaided, labels, is_flat, rules)
    good_enough = max(scores.values()) - _BY_CHANCE / max(n_gold, 1)
    return next(strength for strength, score in scores.items() if score >= good_enough)


def score_strengths(
    lexicon: Lexicon,
    unaided: Sequence[tuple[Prediction, Annotation]],
    labels: tuple[str, ...],
    is_flat: bool,
    rules: Sequence[Rule] = (),
) -> dict[float, float]:
    """RETURNS the F1 of the continuous mentions at each strength, the highest first."""
    totals = {(s, threshold): PRFScore() for s in _STRENGTHS for threshold in _THRESHOLDS}
    for found, gold in unaided:
        gold = replace(gold, mentions=[m for m in gold.mentions if m.is_continuous])
        hints = lexicon.hints(plain := PlainText(found.words), labels, strength=1.0)
        for hints.strength in _STRENGTHS:
            scores = rescore(found, plain, labels, [partial(_apply, hints), *rules])
            scores = {m: x for m, x in scores.items() if m.is_continuous and x >= _THRESHOLDS[0]}
            kept = without_overlaps(scores, set()) if is_flat else scores
            for threshold in _THRESHOLDS:
                accepted = (mention for mention in kept if scores[mention] >= threshold)
                totals[hints.strength, threshold] += match_mentions(accepted, gold).counts()
    return {s: max(totals[s, threshold].fscore for threshold in _THRESHOLDS) for s in _STRENGTHS}


def _apply(hints: Hints, plain: PlainText, found: Candidates) -> None:
    hints.apply(found, slice(0, len(plain.words)))

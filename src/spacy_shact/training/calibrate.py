"""`spacy-shact.calibrate.v1`: fit the rules, the scores and the thresholds to the dev set."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy
from spacy.language import Language
from spacy.training import Example
from spacy.util import minibatch, registry

from ..batching.arrays import Candidates
from ..batching.schema import Schema
from ..constants import RECALL_THRESHOLD, RECALL_THRESHOLDS, SCORE_FLOOR
from ..pipeline.calibration import Curve, Outcome, bend, fit_calibration
from ..pipeline.component import ShactSpans
from ..pipeline.decode import Decoder, Rule
from ..pipeline.whole_doc import RULES
from ..postprocess.near_misses import near_misses
from ..spans.annotation import Annotation
from ..spans.discontinuous import MentionKey
from ..spans.gold import gold_of
from ..text.plain_text import PlainText
from ..text.words import Words
from .callbacks import examples_of, learners

_ENOUGH_MENTIONS = 2000  # more would only slow down each save
_THRESHOLDS = (0.2, 0.35, 0.5)
_BY_CHANCE = 1.5  # mentions' worth of F1, which leaving a rule out must gain
_TERMS = "terms"  # the term list, which is tried like a rule
# For the threshold of `redact`: the mentions in dev that it takes to go below the default, and the
# words that may be masked for each word of the results.
_FEWEST_MENTIONS, _MOST_WORDS = 300, 1.2

Scores = dict[MentionKey, float]


class DevDoc(NamedTuple):
    words: Words
    candidates: Candidates  # with the network's own scores
    gold: Annotation  # in those words


class DevFit(NamedTuple):
    followed: list[str]  # the rules that do no harm
    curve: Curve
    threshold: float


@registry.callbacks("spacy-shact.calibrate.v1")
def build_calibrate_v1() -> Callable[[Language], Language]:
    return calibrate


def calibrate(nlp: Language) -> Language:
    examples = list(examples_of(nlp, "dev_corpus"))
    for pipe in learners(nlp):
        calibrate_pipe(nlp, pipe, examples)
    return nlp


def calibrate_pipe(nlp: Language, pipe: ShactSpans, examples: list[Example]) -> None:
    """The result depends on the weights and the gold, not on any earlier calibration."""
    # In fine-tuning, a dev set that lacks the old labels can judge only the term list.
    unjudged, lexicon = frozenset(pipe.unjudged_labels(examples)), pipe.lexicon
    if unjudged and not lexicon.terms:
        return
    rules: dict[str, Rule] = {}
    if lexicon.terms:
        rules[_TERMS] = partial(lexicon.raise_scores, labels=pipe.labels, strength=1.0)
    rules |= {name: rule for name, rule in RULES.items() if pipe.cfg[name] != "unmarked"}
    dev = _read_dev(nlp, pipe, examples, unjudged)
    fit = fit_to_dev(dev, rules, pipe.schema, is_flat=not pipe.cfg["gold_overlaps"])
    if lexicon.terms:
        lexicon.evidence.strength = float(_TERMS in fit.followed)
    if not unjudged:
        for name in rules.keys() & RULES:
            pipe.cfg[name] = "followed" if name in fit.followed else "vetoed"
        pipe.calibrate(fit.curve, fit.threshold)
        pipe.cfg["recall_threshold"] = choose_recall_threshold(
            (doc.candidates for doc in dev), pipe.labels, fit.curve, fit.threshold
        )


def fit_to_dev(
    dev: Sequence[DevDoc], rules: Mapping[str, Rule], schema: Schema, is_flat: bool
) -> DevFit:
    """Leave out each rule that does harm, and calibrate the scores that the others give.

    rules: in the order in which they apply. No argument is changed.
    """
    # A mention that loses to an overlap does so at every threshold, so the lowest shows them all.
    decoder = Decoder(schema, dict.fromkeys(schema.labels, SCORE_FLOOR), is_flat)
    plains = [PlainText(doc.words) for doc in dev]
    n_gold = sum(len(doc.gold.mentions) + len(doc.gold.unaligned) for doc in dev)

    def outcomes_with(names: list[str]) -> list[Outcome]:
        outcomes = []
        for (_, candidates, gold), plain in zip(dev, plains, strict=True):
            candidates, expected = deepcopy(candidates), set(gold.mentions)
            for name in names:
                rules[name](plain, candidates)
            found = decoder.decode(plain, candidates).accepted
            outcomes += [(score, m in expected) for m, score in found.items() if gold.judges(m)]
        return outcomes

    followed = list(rules)
    outcomes = outcomes_with(followed)
    for name in rules:
        others = [other for other in followed if other != name]
        without = outcomes_with(others)
        if _f(without, n_gold) > _f(outcomes, n_gold) + _BY_CHANCE / max(n_gold, 1):
            followed, outcomes = others, without
    return DevFit(followed, *fit_calibration(outcomes, n_gold, is_flat))


def _f(outcomes: list[Outcome], n_gold: int) -> float:
    """The mean over the usual thresholds."""
    passed = ([is_right for score, is_right in outcomes if score >= t] for t in _THRESHOLDS)
    return fmean(2 * sum(own) / max(len(own) + n_gold, 1) for own in passed)


def choose_recall_threshold(
    dev: Iterable[Candidates], labels: Sequence[str], curve: Curve, threshold: float
) -> float:
    """RETURNS the lowest that masks few more words than `threshold`, and at most the default.

    dev: with the network's own scores, which `curve` calibrates.
    """
    docs = [_calibrated(candidates, labels, curve) for candidates in dev]
    if sum(score >= threshold for doc in docs for score in doc.values()) < _FEWEST_MENTIONS:
        return RECALL_THRESHOLD
    allowed = _MOST_WORDS * _count_masked(docs, threshold)
    lower = (x for x in RECALL_THRESHOLDS if x < RECALL_THRESHOLD)
    return min((x for x in lower if _count_masked(docs, x) <= allowed), default=RECALL_THRESHOLD)


def _calibrated(found: Candidates, labels: Sequence[str], curve: Curve) -> Scores:
    scores = bend(found.scores, curve)
    return {
        MentionKey(tuple(found.spans[row].tolist()), labels[label]): float(scores[row, label])
        for row, label in numpy.argwhere(scores >= SCORE_FLOOR)
    }


def _count_masked(docs: list[Scores], threshold: float) -> int:
    """A word counts once for each of its labels, as users mask some labels and not others."""
    masked = (near_misses(scores, threshold) for scores in docs)
    return sum(len({(i, m.label) for m in own for i in range(m.start, m.end)}) for own in masked)


def _read_dev(
    nlp: Language, pipe: ShactSpans, examples: list[Example], unjudged: frozenset[str]
) -> list[DevDoc]:
    """Run the network once, on an even sample of the annotated examples.

    A noisy teacher's labels are left out: they cannot tell how often a score is right.
    """
    golds = (gold_of(example.reference, pipe.spans_key, pipe.gold_source) for example in examples)
    pairs = zip(examples, golds, strict=True)
    sample = [(x.predicted, gold) for x, gold in pairs if gold and not gold.is_noisy]
    n_mentions = sum(len(gold.mentions) for _, gold in sample)
    sample = sample[:: math.ceil(n_mentions / _ENOUGH_MENTIONS) or 1]

    from_ours_on = nlp.component_names[[p for _, p in nlp.components].index(pipe) :]
    docs = nlp.pipe((doc.copy() for doc, _ in sample), disable=from_ours_on)
    found = [
        one for batch in minibatch(docs, nlp.batch_size) for one in pipe.find_candidates(batch)
    ]
    return [
        DevDoc(words, candidates, replace(gold.in_words(words), unjudged=unjudged))
        for (words, candidates), (_, gold) in zip(found, sample, strict=True)
    ]

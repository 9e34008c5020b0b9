"""`spacy-shact.calibrate.v1`: fit the scores and the threshold to the dev set."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import fmean

from spacy.language import Language
from spacy.training import Example
from spacy.util import minibatch, registry

from ..pipeline.calibration import Outcome, fit_calibration
from ..pipeline.component import ShactSpans
from ..pipeline.decode import without_overlaps
from ..pipeline.predict import Prediction
from ..pipeline.whole_doc.rules import RULES, rescore
from ..spans.annotation import Annotation
from ..spans.gold import gold_of
from ..text.plain_text import PlainText
from .callbacks import examples_of, learners
from .term_strength import choose_strength

_ENOUGH_MENTIONS = 2000  # more would only slow down each save
_THRESHOLDS = (0.2, 0.35, 0.5)
_BY_CHANCE = 1.5  # mentions' worth of F1, which leaving a rule out must gain

Sample = list[tuple[Prediction, Annotation]]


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
    is_flat = not pipe.cfg["gold_overlaps"]
    names = [name for name in RULES if pipe.cfg[name] != "unmarked"]
    if (lexicon := pipe.lexicon).terms:
        unaided, rules = predict_unaided(nlp, pipe, examples), [RULES[name] for name in names]
        lexicon.evidence.strength = choose_strength(lexicon, unaided, pipe.labels, is_flat, rules)
    if pipe.unjudged_labels(examples):
        return  # fine-tuning: a dev set that lacks the old labels must not move their threshold
    sample = _predict_sample(nlp, pipe, examples)
    n_gold = sum(len(set(gold.mentions)) + len(gold.unaligned) for _, gold in sample)
    outcomes_with = partial(_outcomes, sample, [PlainText(x.words) for x, _ in sample], pipe)
    followed, outcomes = names, outcomes_with(names)
    for name in names:
        others = [other for other in followed if other != name]
        without = outcomes_with(others)
        if _f(without, n_gold) > _f(outcomes, n_gold) + _BY_CHANCE / max(n_gold, 1):
            followed, outcomes = others, without
    pipe.cfg |= {name: "followed" if name in followed else "vetoed" for name in names}
    pipe.calibrate(*fit_calibration(outcomes, n_gold, is_flat))


def _outcomes(
    sample: Sample, plains: list[PlainText], pipe: ShactSpans, names: list[str]
) -> list[Outcome]:
    """names: of the rules to follow."""
    outcomes = []
    for (found, gold), plain in zip(sample, plains, strict=True):
        scores = rescore(found, plain, pipe.labels, map(RULES.__getitem__, names))
        # A mention that loses to an overlap does so at every threshold.
        kept = scores if pipe.cfg["gold_overlaps"] else without_overlaps(scores, set())
        expected = set(gold.mentions)
        outcomes += [(scores[m], m in expected) for m in kept if gold.judges(m)]
    return outcomes


def _f(outcomes: list[Outcome], n_gold: int) -> float:
    """The mean over the usual thresholds."""
    passed = ([is_right for score, is_right in outcomes if score >= t] for t in _THRESHOLDS)
    return fmean(2 * sum(own) / max(len(own) + n_gold, 1) for own in passed)


def predict_unaided(nlp: Language, pipe: ShactSpans, examples: list[Example]) -> Sample:
    """As `_predict_sample`, and without the term list."""
    evidence = pipe.lexicon.evidence
    strength, evidence.strength = evidence.strength, 0.0
    try:
        sample = _predict_sample(nlp, pipe, examples)
    finally:
        evidence.strength = strength
    unjudged = frozenset(pipe.unjudged_labels(examples))
    return [(found, replace(gold, unjudged=unjudged)) for found, gold in sample]


def _predict_sample(nlp: Language, pipe: ShactSpans, examples: list[Example]) -> Sample:
    """RETURNS predictions with no rule, calibration or temperature, each with its gold in the
    same words."""
    golds = (gold_of(example.reference, pipe.spans_key, pipe.gold_source) for example in examples)
    sample = [(x.predicted, gold) for x, gold in zip(examples, golds, strict=True) if gold]
    n_mentions = sum(len(gold.mentions) for _, gold in sample)
    sample = sample[:: math.ceil(n_mentions / _ENOUGH_MENTIONS) or 1]

    later = nlp.component_names[[p for _, p in nlp.components].index(pipe) :]
    batches = minibatch(nlp.pipe((doc.copy() for doc, _ in sample), disable=later), nlp.batch_size)
    temperature, pipe.temperature, settled = pipe.temperature, 1, dict(pipe.cfg)
    pipe.calibrate(None)
    pipe.cfg |= dict.fromkeys(RULES, "vetoed")
    try:
        results = [found for batch in batches for found in pipe.predict(batch)]
    finally:
        pipe.temperature = temperature
        pipe.cfg |= settled
    return [(x, gold.in_words(x.words)) for x, (_, gold) in zip(results, sample, strict=True)]

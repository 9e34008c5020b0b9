"""`spacy-shact.calibrate.v1`: fit the scores and the threshold to the dev set."""

import math
from collections.abc import Callable
from dataclasses import replace
from statistics import fmean

from spacy.language import Language
from spacy.training import Example
from spacy.util import minibatch, registry

from ..constants import SCORE_FLOOR
from ..pipeline.calibration import Outcome, fit_calibration
from ..pipeline.component import ShactSpans
from ..pipeline.decode import without_overlaps
from ..pipeline.predict import Prediction
from ..spans.annotation import Annotation
from ..spans.gold import gold_of
from ..text.plain_text import PlainText
from .callbacks import examples_of, learners
from .term_strength import choose_strength

_ENOUGH_MENTIONS = 2000  # more would only slow down each save
_THRESHOLDS = (0.2, 0.35, 0.5)
_BY_CHANCE = 1.5  # mentions' worth of F1, which leaving abbreviations alone must gain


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
    if (lexicon := pipe.lexicon).terms:
        unaided = predict_unaided(nlp, pipe, examples)
        follows = pipe.cfg["abbreviations"] != "unmarked"
        lexicon.evidence.strength = choose_strength(lexicon, unaided, pipe.labels, is_flat, follows)
    if pipe.unjudged_labels(examples):
        return  # fine-tuning: a dev set that lacks the old labels must not move their threshold
    pipe.calibrate(None)
    if pipe.cfg["abbreviations"] == "vetoed":
        pipe.cfg["abbreviations"] = "followed"
    sample = _predict_sample(nlp, pipe, examples)
    outcomes, n_gold = _outcomes(sample, is_flat)
    defines = any(PlainText(found.words).definitions for found, _ in sample)
    if defines and pipe.cfg["abbreviations"] == "followed":
        pipe.cfg["abbreviations"] = "vetoed"
        without, _ = _outcomes(_predict_sample(nlp, pipe, examples), is_flat)
        if _f(without, n_gold) > _f(outcomes, n_gold) + _BY_CHANCE / max(n_gold, 1):
            outcomes = without
        else:
            pipe.cfg["abbreviations"] = "followed"
    pipe.calibrate(*fit_calibration(outcomes, n_gold, is_flat))


def _outcomes(
    sample: list[tuple[Prediction, Annotation]], is_flat: bool
) -> tuple[list[Outcome], int]:
    """Also RETURNS the number of gold mentions."""
    n_gold, outcomes = 0, []
    for found, gold in sample:
        expected = set(gold.mentions)
        n_gold += len(expected) + len(gold.unaligned)
        # A mention that loses to an overlap does so at every threshold.
        for mention in without_overlaps(found.scores, set()) if is_flat else found.scores:
            if found.scores[mention] >= SCORE_FLOOR and gold.judges(mention):
                outcomes.append((found.scores[mention], mention in expected))
    return outcomes, n_gold


def _f(outcomes: list[Outcome], n_gold: int) -> float:
    """The mean over the usual thresholds."""
    passed = ([is_right for score, is_right in outcomes if score >= t] for t in _THRESHOLDS)
    return fmean(2 * sum(own) / max(len(own) + n_gold, 1) for own in passed)


def predict_unaided(
    nlp: Language, pipe: ShactSpans, examples: list[Example]
) -> list[tuple[Prediction, Annotation]]:
    """As `_predict_sample`, from the network alone."""
    evidence, settled = pipe.lexicon.evidence, dict(pipe.cfg)
    strength, evidence.strength = evidence.strength, 0.0
    pipe.calibrate(None)
    pipe.cfg["abbreviations"] = "vetoed"
    try:
        sample = _predict_sample(nlp, pipe, examples)
    finally:
        evidence.strength = strength
        pipe.cfg |= settled
    unjudged = frozenset(pipe.unjudged_labels(examples))
    return [(found, replace(gold, unjudged=unjudged)) for found, gold in sample]


def _predict_sample(
    nlp: Language, pipe: ShactSpans, examples: list[Example]
) -> list[tuple[Prediction, Annotation]]:
    """RETURNS predictions with no temperature, each with its gold in the same words."""
    golds = (gold_of(example.reference, pipe.spans_key, pipe.gold_source) for example in examples)
    sample = [(x.predicted, gold) for x, gold in zip(examples, golds, strict=True) if gold]
    n_mentions = sum(len(gold.mentions) for _, gold in sample)
    sample = sample[:: math.ceil(n_mentions / _ENOUGH_MENTIONS) or 1]

    later = nlp.component_names[[p for _, p in nlp.components].index(pipe) :]
    batches = minibatch(nlp.pipe((doc.copy() for doc, _ in sample), disable=later), nlp.batch_size)
    temperature, pipe.temperature = pipe.temperature, 1
    try:
        results = [found for batch in batches for found in pipe.predict(batch)]
    finally:
        pipe.temperature = temperature
    return [(x, gold.in_words(x.words)) for x, (_, gold) in zip(results, sample, strict=True)]

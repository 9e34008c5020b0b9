"""Lowering the strength of a term list that does harm on the dev set."""

from collections.abc import Iterable
from dataclasses import replace

from spacy.language import Language
from spacy.training import Example
from spacy.util import minibatch

from ..pipeline.component import ShactSpans
from ..pipeline.predict import Prediction
from ..pipeline.terms.strength import choose_strength
from ..spans.annotation import Annotation
from ..spans.gold import gold_of

_ENOUGH_MENTIONS = 2_000


def fit_term_strength(nlp: Language, pipe: ShactSpans, dev: Iterable[Example]) -> None:
    """Call this before calibrating, with the calibration off."""
    if pipe.lexicon.terms:
        unaided, is_flat = predict_unaided(nlp, pipe, dev), not pipe.cfg["gold_overlaps"]
        pipe.lexicon.evidence.strength = choose_strength(
            pipe.lexicon, unaided, pipe.labels, is_flat
        )


def predict_unaided(
    nlp: Language, pipe: ShactSpans, examples: Iterable[Example]
) -> list[tuple[Prediction, Annotation]]:
    """RETURNS what the network finds without its list, and the gold in the same words."""
    later = nlp.component_names[[p for _, p in nlp.components].index(pipe) :]
    evidence, pairs = pipe.lexicon.evidence, []
    strength, evidence.strength = evidence.strength, 0.0
    try:
        seen: list[Example] = []
        for batch in minibatch(examples, 32):
            docs = nlp.pipe((example.predicted.copy() for example in batch), disable=later)
            for example, found in zip(batch, pipe.predict(docs), strict=True):
                if gold := gold_of(example.reference, pipe.spans_key, pipe.gold_source):
                    pairs.append((found, gold.in_words(found.words)))
            seen += batch
            if sum(len(gold.mentions) for _, gold in pairs) >= _ENOUGH_MENTIONS:
                break
    finally:
        evidence.strength = strength
    unjudged = frozenset(pipe.unjudged_labels(seen))
    return [(found, replace(gold, unjudged=unjudged)) for found, gold in pairs]

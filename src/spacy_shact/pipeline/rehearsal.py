"""Limiting catastrophic forgetting when a trained model is fine-tuned.

A new corpus often marks only some of what the model knows. Read as it stands, it would teach
the model that the rest occurs nowhere. So whatever the gold never marks is kept, in two ways:

1. The model is distilled from the original. On the corpus alone, that would hold it only on such
   text, and the old corpus is not at hand. So each update makes up text from the encoder's
   vocabulary. It need not make sense, as the target is not a few mentions, but every word's
   state and every candidate's logits.
2. On the corpus, the original's mentions are pseudo-labels for the tree and the other heads, with
   their attributes and relations.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy
from numpy.random import choice, randint, random
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..batching.collate import make_batch
from ..batching.preprocess import PreparedDoc
from ..batching.protocol import PassHalved, SpanFinder
from ..batching.schema import Schema
from ..batching.segments import training_segments
from ..batching.windows import group_windows, make_windows
from ..constants import SURE
from ..spans.annotation import Annotation
from ..spans.details import Attributes, RelationKey
from ..spans.discontinuous import MentionKey
from ..text.words import Words
from .decode import Decoder, Prediction
from .predict import predict

_SHARES_REPLACED = (0.0, 0.3, 0.6, 1.0, 1.0)  # of a text's words; each text draws one


class Rehearsal:
    """What one run of training keeps. A new model has nothing to keep."""

    def __init__(
        self, model: SpanFinder, schema: Schema, golds: list[Annotation], *, is_flat: bool
    ) -> None:
        traits = model.traits()
        known = schema.labels[: traits.n_known_labels] if traits.is_trained else ()
        self._decoder = Decoder(schema, dict.fromkeys(known, SURE), is_flat)
        # What is kept.
        self.labels = set(known)
        self._attributes = {name for name, _ in schema.attribute_values if known}
        self._relations = {label for label in schema.relation_labels if known}
        self._discontinuous = traits.is_trained and traits.has_discontinuous
        self._marks_attributes = self._marks_relations = False
        self.notice(golds)
        self._original: Any = model.copy() if self.is_needed else None

    @property
    def is_needed(self) -> bool:
        return bool(self.labels or self._attributes or self._relations or self._discontinuous)

    def notice(self, golds: Iterable[Annotation]) -> None:
        """Stop keeping what this gold marks, or says that its annotators looked for."""
        for gold in golds:
            self.labels -= gold.labels | (gold.annotated_labels or set())
            attributes = {name for values in (gold.attributes or {}).values() for name in values}
            self._attributes -= attributes
            self._relations -= {relation.label for relation in gold.relations or []}
            self._discontinuous &= not gold.has_discontinuous
            self._marks_attributes |= bool(attributes)
            self._marks_relations |= bool(gold.relations)
        if not self.is_needed:
            self._original = None

    def add_pseudo_labels(
        self, docs: list[Doc], prepared: list[PreparedDoc], cross_paragraphs: bool
    ) -> None:
        annotated = [
            (doc, ready, ready.gold)
            for doc, ready in zip(docs, prepared, strict=True)
            if ready.gold
        ]
        results = predict(
            [[doc for doc, _, _ in annotated]],
            self._original,
            self._decoder,
            cross_paragraphs=cross_paragraphs,
            also_describe=[gold for _, _, gold in annotated],
        )
        for (_, ready, gold), found in zip(annotated, results, strict=True):
            ready.gold = self._completed(gold, found)

    def _completed(self, gold: Annotation, found: Prediction) -> Annotation:
        added = {
            mention
            for mention in found.accepted
            if mention.label in self.labels or (self._discontinuous and not mention.is_continuous)
        }
        whole = replace(gold, mentions=sorted({*gold.mentions, *added}))
        whole.unjudged = frozenset(self.labels)  # their scores are left to distillation
        # A head of whose kinds the corpus has nothing is left out of the loss, and so as it is.
        if self._discontinuous:
            whole = replace(whole, knows_discontinuous=False)
        if not self._marks_attributes and not self._marks_relations:
            return replace(whole, attributes=None, relations=None)
        return replace(
            whole,
            attributes=self._attributes_of(gold, found, set(whole.mentions)),
            relations=self._relations_of(gold, found, set(whole.mentions)),
        )

    def _attributes_of(
        self, gold: Annotation, found: Prediction, mentions: set[MentionKey]
    ) -> dict[MentionKey, Attributes] | None:
        """The gold's, and the original's that are kept or belong to a pseudo-labelled mention."""
        if found.attributes is None or (gold.attributes is None and self._marks_attributes):
            return gold.attributes
        attributes, own = dict(gold.attributes or {}), set(gold.mentions)
        for mention in mentions & found.attributes.keys():
            values = found.attributes[mention].items()
            kept = {k: v for k, v in values if k in self._attributes or mention not in own}
            attributes[mention] = attributes.get(mention, {}) | kept
        return attributes

    def _relations_of(
        self, gold: Annotation, found: Prediction, mentions: set[MentionKey]
    ) -> list[RelationKey] | None:
        """The gold's, and the original's that are kept or touch a pseudo-labelled mention."""
        if found.relations is None or (gold.relations is None and self._marks_relations):
            return gold.relations
        relations, own = list(gold.relations or []), set(gold.mentions)
        for relation in found.relations:
            ends = {relation.head, relation.tail}
            if ends <= mentions and (relation.label in self._relations or not ends <= own):
                relations.append(relation)
        return relations

    @cached_property
    def _vocabulary(self) -> list[str]:
        words = [piece for piece in self._original.vocabulary() if piece.isalnum()]
        return sorted(words, key=lambda word: len(word) == 1)  # single letters are rare as words

    def rehearse(self, model: SpanFinder, prepared: list[PreparedDoc], vocab: Vocab) -> None:
        """Add the gradient of distillation, on as much made-up text as these Docs have."""
        traits, own_vocab = model.traits(), Vocab()  # the pipeline's would keep every word
        docs = [
            Doc(own_vocab, scramble(doc.words.texts[start:end], self._vocabulary))
            for doc in prepared
            if doc.gold is not None
            for start, end in pairwise(training_segments(doc, traits.capacity))
        ]
        words = [Words.of(doc) for doc in docs]
        kept = numpy.flatnonzero([label in self.labels for label in self._decoder.schema.labels])
        texts, tokens = [w.texts for w in words], [w.tokens for w in words]
        with model.read(docs, texts, tokens, is_train=False) as pieces:
            windows = []
            for doc in map(PreparedDoc, words, pieces):
                boundaries = training_segments(doc, traits.capacity)
                windows += make_windows(doc, boundaries, traits.capacity, context=0)
            groups = ([windows[row] for row in rows] for rows in group_windows(windows, traits))
            batches = (make_batch(group, traits, vocab) for group in groups)
            weight = 1 / max(sum(map(len, words)), 1)
            # The gold's gradient must stay, so this one update makes do with less rehearsal.
            with suppress(PassHalved):
                model.imitate(self._original, batches, kept, weight=weight)


def scramble(words: list[str], vocabulary: list[str]) -> list[str]:
    """Replace some or all of a text's words at random. vocabulary: the most frequent first.

    The draws are numpy's: Python's generator is left to order the corpus, which a resume repeats.
    """

    def frequent_word() -> str:  # by Zipf's law
        return vocabulary[int(len(vocabulary) ** random()) - 1]

    def made_up_word() -> str:
        if not vocabulary or random() < 0.15:
            return words[randint(len(words))]  # which brings in punctuation and numbers
        word = frequent_word() if random() < 0.75 else vocabulary[randint(len(vocabulary))]
        if random() < 0.1:
            word += frequent_word()  # a rare word, of several pieces
        case = random()
        return word.title() if case < 0.12 else word.upper() if case < 0.15 else word

    share = choice(_SHARES_REPLACED)
    return [made_up_word() if random() < share else word for word in words]

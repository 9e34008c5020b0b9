"""Limiting catastrophic forgetting when a trained model is fine-tuned.

A new corpus often marks only some of what the model knows. Read as it stands, it would teach
the model that the rest occurs nowhere. So, for each label or kind of annotation that the gold
has not marked so far, the original model's predictions serve as pseudo-labels.

That is not enough where the new texts have no such mentions: all pseudo-labels are then negative,
and 100 sentences on animals cost a model of LitBank 16 points of F1. So the weights that belong to
those labels are frozen. If a small corpus leaves out most labels, so are the shared weights.
"""

from collections.abc import Iterable
from dataclasses import replace

from spacy.tokens import Doc

from ..batching.preprocess import PreparedDoc
from ..batching.protocol import SpanFinder
from ..batching.schema import Schema
from ..constants import SURE
from ..spans.annotation import Annotation, Retention
from .decode import Decoder
from .predict import Prediction, predict

_NEW_LABEL_RATE = 5.0  # its weights start at zero, and must learn before the shared ones drift
_AMPLE_LETTERS = 100_000  # from so much text on, the pseudo-labels hold the shared weights


class Rehearsal:
    def __init__(
        self, model: SpanFinder, schema: Schema, golds: list[Annotation], *, is_flat: bool
    ) -> None:
        traits = model.traits()
        known = schema.labels[: traits.n_known_labels] if traits.is_trained else ()
        self._decoder = Decoder(schema, dict.fromkeys(known, SURE), is_flat)
        # What no gold has marked so far.
        self.labels = set(known)
        self._attributes = {name for name, _ in schema.attribute_values if known}
        self._relations = {label for label in schema.relation_labels if known}
        self._discontinuous = traits.is_trained and traits.has_discontinuous
        self._all_labels, self._known = schema.labels, set(known)
        self._listed: set[str] = set()  # as looked for, so that their absence is to be learned
        self._has_details = False
        self._can_freeze = traits.has_tree  # HiTRANS learns no label from its last layer alone
        self._texts: set[tuple] = set()  # told apart by their length and their mentions
        self._n_letters = 0
        self.notice(golds)
        self._original = model.copy() if self.is_needed else model

    @property
    def is_needed(self) -> bool:
        return bool(self.labels or self._attributes or self._relations or self._discontinuous)

    def notice(self, golds: Iterable[Annotation]) -> None:
        for gold in golds:
            self.labels -= gold.labels
            self._attributes.difference_update(*(gold.attributes or {}).values())
            self._relations -= {relation.label for relation in gold.relations or []}
            self._discontinuous &= all(mention.is_continuous for mention in gold.mentions)
            self._listed |= gold.annotated_labels or set()
            self._has_details |= bool(gold.relations or any((gold.attributes or {}).values()))
            text = (len(gold.unknown), *gold.mentions)
            if self._n_letters < _AMPLE_LETTERS and text not in self._texts:
                self._texts.add(text)
                self._n_letters += len(gold.unknown)

    @property
    def retention(self) -> Retention:
        kept = self.labels - self._listed
        rates = [
            float(label not in kept) if label in self._known else _NEW_LABEL_RATE
            for label in self._all_labels
        ]
        is_narrow = 2 * len(kept) >= len(self._known) and self._n_letters < _AMPLE_LETTERS
        keeps_shared = is_narrow and self._can_freeze
        keeps_details = bool(self._attributes or self._relations) and not self._has_details
        return Retention(tuple(rates), keeps_shared, self._discontinuous, keeps_details)

    def add_pseudo_labels(
        self, docs: list[Doc], prepared: list[PreparedDoc], cross_paragraphs: bool
    ) -> None:
        """Add the pseudo-labels to the gold of the prepared Docs."""
        annotated = [
            (doc, ready, ready.gold)
            for doc, ready in zip(docs, prepared, strict=True)
            if ready.gold
        ]
        results = predict(
            [doc for doc, _, _ in annotated],
            self._original,
            self._decoder,
            cross_paragraphs=cross_paragraphs,
            also_describe=[gold for _, _, gold in annotated],
        )
        retention = self.retention
        for (_, ready, gold), found in zip(annotated, results, strict=True):
            ready.gold = replace(self._add(gold, found), retention=retention)

    def _add(self, gold: Annotation, found: Prediction) -> Annotation:
        # A Doc that lists a label says that its annotators looked for it.
        listed, own = gold.annotated_labels, set(gold.mentions)
        labels = self.labels - (listed or set())
        scores = {
            # A mention that lost to an overlapping one must not become gold.
            mention: score if mention in found.accepted else min(score, SURE - 0.01)
            for mention, score in found.scores.items()
            if mention.label in labels or (self._discontinuous and not mention.is_continuous)
        }
        gold = gold.with_scores(scores)
        if listed is not None:
            gold = replace(gold, annotated_labels=listed | labels)
        if self._discontinuous:
            gold = replace(gold, knows_discontinuous=True)
        mentions = set(gold.mentions)

        if found.attributes is not None:
            attributes = {
                mention: dict(values) for mention, values in (gold.attributes or {}).items()
            }
            for mention in mentions & found.attributes.keys():
                is_silent = gold.attributes is None or mention not in own
                for name, value in found.attributes[mention].items():
                    if is_silent or name in self._attributes:
                        attributes.setdefault(mention, {})[name] = value
            gold = replace(gold, attributes=attributes)
        if found.relations is not None:
            added = [
                relation
                for relation in found.relations
                if {*relation[:2]} <= mentions
                and (
                    gold.relations is None
                    or relation.label in self._relations
                    or not {*relation[:2]} <= own
                )
            ]
            gold = replace(gold, relations=[*(gold.relations or []), *added])
        return gold

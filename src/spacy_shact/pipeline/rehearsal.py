"""Keeping a trained model's old labels while it learns new ones.

Data for a new label often marks only that label. Read as it stands, it would teach the model
that the old labels occur nowhere. So, until the gold shows that it marks an old label, the
model as it was stands in for the annotators of that label.
"""

from collections.abc import Iterable
from dataclasses import replace

from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..batching.protocol import SpanFinder
from ..constants import SURE
from ..spans.gold import Gold
from ..text.words import Words
from .predict import Found, find_candidates


class Rehearsal:
    def __init__(self, model: SpanFinder, labels: tuple[str, ...]) -> None:
        self._before = model.copy()
        self._old = labels[: model.traits().n_known_labels]
        self.unmarked = set(self._old)  # the old labels that no gold has had so far

    def notice(self, marked: Iterable[str]) -> None:
        self.unmarked.difference_update(marked)

    def complete(
        self, docs: list[Doc], words: list[Words], golds: list[Gold | None], vocab: Vocab
    ) -> list[Gold | None]:
        """RETURNS the gold, with the old model's scores for the old labels that it leaves out."""
        rows = [i for i, gold in enumerate(golds) if gold and self._left_out(gold)]
        results = find_candidates([docs[i] for i in rows], self._before, vocab)
        completed = list(golds)
        for i, found in zip(rows, results, strict=True):
            completed[i] = self._add(golds[i], found, words[i])  # type: ignore[arg-type]
        return completed

    def _left_out(self, gold: Gold) -> set[str]:
        listed = gold.annotated_labels
        return self.unmarked if listed is None else set(self._old) - listed

    def _add(self, gold: Gold, found: Found, words: Words) -> Gold:
        left_out, listed = self._left_out(gold), gold.annotated_labels
        offsets = words.tokens.searchsorted(found.spans[found.score_spans]).tolist()
        labels = [self._old[label] for label in found.score_labels]
        scores = {
            (start, end, label): score
            for (start, end), label, score in zip(offsets, labels, found.scores, strict=True)
            if label in left_out
        }
        gold = gold.with_targets(scores)
        if found.trails is not None:
            gapped = [
                (tuple(words.tokens.searchsorted(cuts).tolist()), self._old[label])
                for cuts, by_label in found.trails
                for label, score in by_label.items()
                if score >= SURE and self._old[label] in left_out
            ]
            gold = replace(gold, gapped=sorted({*gold.gapped, *gapped}), knows_gaps=True)
        return gold if listed is None else replace(gold, annotated_labels=listed | left_out)

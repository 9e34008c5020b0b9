"""What `redact` would leave of the gold, and how much else it would mask."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import numpy
from spacy.tokens import Doc

from ..constants import RECALL_THRESHOLDS
from ..postprocess.grouping import group_mentions
from ..postprocess.redaction import Redactor, unknown_label
from ..spans.discontinuous import MentionKey, pairs
from ..text.name_search import is_word
from .analyzed_doc import AnalyzedDoc
from .metrics import source_of

Extents = Iterable[tuple[int, int]]  # in characters


class _Trial:
    """One Doc. Only letters and digits count: a full stop that is left gives nothing away."""

    def __init__(self, doc: Doc, analyzed: AnalyzedDoc, labels: Collection[str] | None) -> None:
        assert analyzed.gold is not None
        self.redactor, self.analyzed, self._labels = Redactor(doc), analyzed, labels
        in_letters = [m for m in analyzed.gold.mentions if labels is None or m.label in labels]
        to_chars = analyzed.letters.to_chars
        self.gold = [MentionKey(sum(to_chars(m.cuts), ()), m.label) for m in in_letters]
        ids = [analyzed.gold.kb_ids.get(mention, "") for mention in in_letters]
        parts = self.redactor.parts
        self._entities = group_mentions(parts, self.gold, ids)
        self._is_letter = self._covered(
            parts.chars(i, i + 1) for i, part in enumerate(parts.texts) if is_word(part)
        )
        self._in_gold = self._words_in(self._covered(_fragments(self.gold)))

    def _covered(self, extents: Extents) -> numpy.ndarray:
        covered = numpy.zeros(len(self.analyzed.text), bool)
        for start, end in extents:
            covered[start:end] = True
        return covered

    def _words_in(self, covered: numpy.ndarray) -> numpy.ndarray:
        """RETURNS (n_words,): True for one with a covered letter."""
        n_before = numpy.append(0, (covered & self._is_letter).cumsum())
        starts, ends = self.analyzed.words.chars.T
        return n_before[ends] > n_before[starts]

    def at(self, threshold: float | None) -> tuple[Counter[str], list[MentionKey]]:
        return self._outcome(x[:2] for x in self.redactor.stretches(self._labels, threshold))

    def of_results(self) -> tuple[Counter[str], list[MentionKey]]:
        return self._outcome(_fragments(self.redactor.results(self._labels)))

    def _outcome(self, masked: Extents) -> tuple[Counter[str], list[MentionKey]]:
        """RETURNS counts, and the gold mentions that are not wholly masked."""
        covered = self._covered(masked)
        is_shown, is_masked = self._is_letter & ~covered, self._words_in(covered)
        is_left = [any(is_shown[a:b].any() for a, b in pairs(m.cuts)) for m in self.gold]
        counts = Counter(
            mentions=len(self.gold),
            mentions_left=sum(is_left),
            entities=len(self._entities),
            entities_left=sum(any(is_left[i] for i in group) for group in self._entities),
            words_masked=int(is_masked.sum()),
            words_in_vain=int((is_masked & ~self._in_gold).sum()),
        )
        return counts, [mention for mention, left in zip(self.gold, is_left, strict=True) if left]


def _fragments(mentions: list[MentionKey]) -> Extents:
    return (pair for mention in mentions for pair in pairs(mention.cuts))


def measure_leaks(
    docs: list[Doc], analyzed: list[AnalyzedDoc], labels: set[str] | None, recall: float | None
) -> dict[str, Any]:
    """docs: with the pipeline's results. recall: the share of mentions to find a threshold for."""
    trials = [_Trial(doc, own, labels) for doc, own in zip(docs, analyzed, strict=True)]
    known = {x for t in trials for x in (*t.redactor.labels, *(m.label for m in t.gold))}
    if unknown := sorted((labels or set()) - known):
        raise unknown_label(unknown[0], known)
    outcomes = [trial.at(None) for trial in trials]
    thresholds = [x for trial in trials if (x := trial.redactor.threshold) is not None]
    figures = {
        "labels": labels and sorted(labels),
        "threshold": min(thresholds, default=None),
        **_summed(outcomes),
        "results_alone": _summed([trial.of_results() for trial in trials]),
        "leaks": [
            _describe(mention, trial.analyzed, number)
            for number, (trial, (_, left)) in enumerate(zip(trials, outcomes, strict=True))
            for mention in left
        ],
    }
    if recall is not None:
        for threshold in RECALL_THRESHOLDS if thresholds else [None]:  # type: ignore[list-item]
            found = _summed([trial.at(threshold) for trial in trials])
            if is_reached := found["mentions_masked"] >= recall:
                break
        asked = {"recall": recall, "is_reached": is_reached, "threshold": threshold}
        figures["for_recall"] = asked | found
    return figures


def _summed(outcomes: list[tuple[Counter[str], list[MentionKey]]]) -> dict[str, Any]:
    totals = {name: sum(counts[name] for counts, _ in outcomes) for name in outcomes[0][0]}
    kinds = ("mentions", "entities")
    return totals | {f"{x}_masked": 1 - totals[f"{x}_left"] / max(totals[x], 1) for x in kinds}


def _describe(mention: MentionKey, doc: AnalyzedDoc, number: int) -> dict[str, Any]:
    place = {"start_char": mention.start, "end_char": mention.end}
    text = doc.quote(doc.letters.from_chars(mention.cuts))
    return {**source_of(doc, number), **place, "text": text, "label": mention.label}

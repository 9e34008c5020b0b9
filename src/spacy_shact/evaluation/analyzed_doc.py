"""One Doc's prediction beside its gold, in words: what pictures and reports are made from."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field

import numpy
from spacy.tokens import Doc

from ..spans.annotation import Annotation as Gold
from ..spans.candidates import Candidate, Trail, read_record
from ..spans.char_spans import TokenOffsets
from ..spans.discontinuous import pairs
from ..spans.mentions import GAP
from ..spans.tidy import as_read
from ..text.words import Words
from .error_causes import MISSED, Error, find_errors
from .gap_causes import find_gap_errors, words_of


@dataclass
class Case:
    doc: Doc  # with the tokens that the model read
    words: Words
    candidates: list[Candidate]  # by start, longest first
    has_tree: bool
    labels: list[str]
    boundaries: list[int]  # of the segments
    trails: list[Trail] | None = None  # None if the model knows no gaps
    gold: Gold | None = None
    errors: list[Error] = field(default_factory=list)  # of continuous spans
    gap_errors: list[Error] = field(default_factory=list)

    @classmethod
    def of(cls, doc: Doc, spans_key: str) -> "Case":
        record = read_record(doc, spans_key)
        doc = as_read(doc, spans_key)
        words, tokens = Words.of(doc), TokenOffsets(doc)
        word_at = words.tokens.searchsorted(numpy.arange(len(doc) + 1)).tolist()
        boundaries, reach = {len(words)}, 0
        for candidate in record.candidates:
            start, end = tokens.touched(candidate.start, candidate.end)
            candidate.start, candidate.end = word_at[start], word_at[end]
            if record.has_tree and candidate.start >= reach:
                boundaries.add(candidate.start)
            reach = max(reach, candidate.end)
        for trail in record.trails or []:
            # A cut after a word is the first word that starts at or after it, as is one before.
            starts = (bisect_left(tokens.start_chars, cut) for cut in trail.cuts)
            trail.cuts = tuple(word_at[token] for token in starts)
        if not record.has_tree:
            boundaries.update(numpy.flatnonzero(words.starts_sentence).tolist())
        return cls(
            doc,
            words,
            record.candidates,
            record.has_tree,
            record.labels,
            sorted(boundaries),
            record.trails,
        )

    def compare(self, gold: Gold) -> None:
        self.gold = gold
        self.errors = find_errors(self.candidates, self.has_tree, gold)
        self.gap_errors = find_gap_errors(self.trails, gold, self.boundaries, self.errors)
        missed = (error for error in self.gap_errors if error.kind == MISSED)
        lost = {(word, error.label) for error in missed for word in words_of(error.cuts)}
        for error in self.errors if lost else []:
            words = words_of((error.start, error.end))
            if error.cause == "spurious" and any((word, error.label) in lost for word in words):
                error.cause = "wrong boundary"

    def segments_around(self, start: int, end: int) -> tuple[int, int]:
        """RETURNS the first and the end word of the segments that these words touch."""
        first = self.boundaries[bisect_right(self.boundaries, start) - 1]
        return first, self.boundaries[
            bisect_left(self.boundaries, min(max(end, start + 1), len(self.words)))
        ]

    def candidates_in(self, start: int, end: int) -> list[Candidate]:
        low, high = (bisect_left(self.candidates, i, key=lambda c: c.start) for i in (start, end))
        return self.candidates[low:high]

    def trails_in(self, start: int, end: int) -> list[Trail]:
        trails = self.trails or []
        low, high = (bisect_left(trails, i, key=lambda t: t.cuts[0]) for i in (start, end))
        return trails[low:high]

    def gapped_text(self, cuts: tuple[int, ...]) -> str:
        return GAP.join(self.text(start, end) for start, end in pairs(cuts))

    def text(self, start: int, end: int) -> str:
        if start >= end:
            return ""
        return " ".join(
            self.doc[self.words.tokens[start] : self.words.tokens[end - 1] + 1].text.split()
        )

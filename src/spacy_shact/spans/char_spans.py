"""Spans by their character offsets, which outlast any retokenising.

spaCy does not move a span group when tokens merge or split. Its spans then point at
the wrong tokens, or cannot be read at all, but each still has the characters it was made with.
"""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

import numpy
import srsly
from spacy.attrs import IDX, LENGTH
from spacy.tokens import Doc, Span, SpanGroup

from .deferred_group import SAVED_SPAN


class CharSpan(NamedTuple):
    """A span with no tie to tokens. The label and the ids are spaCy's hashes."""

    start_char: int
    end_char: int
    label: int = 0
    kb_id: int = 0
    id: int = 0
    score: float | None = None


def place(group: SpanGroup) -> list[CharSpan]:
    try:
        return [CharSpan(s.start_char, s.end_char, s.label, s.kb_id, s.id) for s in group]
    except IndexError:  # a span now ends past the Doc, and only the group's saved form shows it
        return _place_saved(group)


def _place_saved(group: SpanGroup) -> list[CharSpan]:
    bare = SpanGroup(group.doc, attrs=dict.fromkeys(group.attrs))
    bare.extend(group)
    saved = b"".join(srsly.msgpack_loads(bare.to_bytes())["spans"])
    rows = numpy.frombuffer(saved, SAVED_SPAN).tolist()
    return [CharSpan(start, end, label, kb_id, id_) for id_, kb_id, label, _, _, start, end in rows]


class PartialSpan(Span):
    """A span that starts or ends inside a token. Its text and character offsets are exact,
    and its tokens are those that it touches."""

    @property
    def text(self) -> str:
        shift = self[0].idx
        return super().text[self.start_char - shift : self.end_char - shift]


class TokenOffsets:
    """Where a Doc's tokens lie now."""

    def __init__(self, doc: Doc) -> None:
        starts, lengths = doc.to_array([IDX, LENGTH]).reshape(-1, 2).T
        self.doc = doc
        self.start_chars: list[int] = starts.tolist()
        self.end_chars: list[int] = (starts + lengths).tolist()

    def touched(self, start_char: int, end_char: int) -> tuple[int, int]:
        start = bisect_right(self.end_chars, start_char)
        return start, max(start, bisect_left(self.start_chars, end_char))

    def fit(self, start_char: int, end_char: int) -> bool:
        """Whether whole tokens make up exactly these characters."""
        start, end = self.touched(start_char, end_char)
        if start == end:
            return start_char == end_char
        return (self.start_chars[start], self.end_chars[end - 1]) == (start_char, end_char)

    def span(self, placed: CharSpan) -> Span:
        start, end = self.touched(*placed[:2])
        if start == end or self.fit(*placed[:2]):
            return Span(self.doc, start, end, placed.label, kb_id=placed.kb_id, span_id=placed.id)
        span = PartialSpan(
            self.doc, start, end, placed.label, kb_id=placed.kb_id, span_id=placed.id
        )
        span.start_char, span.end_char = placed[:2]  # type: ignore[misc]
        return span

"""Offsets in letters, which count only the visible characters: no whitespace and no markup.

    text     <b>Ada</b> left.
    letters     012     34567

Gold and results are compared in these. Two Docs of one text agree on them whatever their
tokens, even if one was built from a list of words, and so has lost the text's spaces.
"""

import re
from collections.abc import Sequence

import numpy

from .markup import markup_edits
from .normalize import INVISIBLE

_BLANK = re.compile(rf"(?:\s|{INVISIBLE.pattern})+")


def letters_before(text: str) -> numpy.ndarray:
    """RETURNS (n_chars + 1,): how many letters precede each character offset."""
    is_letter = numpy.ones(len(text) + 1, dtype=int)
    is_letter[0] = 0
    for blank in _BLANK.finditer(text):
        is_letter[blank.start() + 1 : blank.end() + 1] = 0
    for start, end, shown in markup_edits(text):
        if not shown or _BLANK.fullmatch(shown):
            is_letter[start + 1 : end + 1] = 0
    return is_letter.cumsum()


class Letters:
    """Converts offsets in one text. Cuts are the start and end of each fragment of a mention."""

    def __init__(self, text: str) -> None:
        self.text, self.before = text, letters_before(text)

    def from_chars(self, cuts: Sequence[int]) -> tuple[int, ...]:
        return tuple(self.before[list(cuts)].tolist())

    def to_chars(self, cuts: Sequence[int]) -> list[tuple[int, int]]:
        """RETURNS each fragment's start and end, without the blanks and tags around it."""
        starts = self.before.searchsorted(cuts[::2], side="right") - 1
        ends = numpy.maximum(self.before.searchsorted(cuts[1::2]), starts)
        return list(zip(starts.tolist(), ends.tolist(), strict=True))

    def quote(self, cuts: Sequence[int]) -> list[str]:
        """RETURNS each fragment's text, on one line."""
        return [" ".join(self.text[start:end].split()) for start, end in self.to_chars(cuts)]

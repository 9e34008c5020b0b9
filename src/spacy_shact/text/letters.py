"""Offsets in letters: the characters of a text that are neither blank nor a tag.

Two Docs of one text agree on these, whatever their tokens and their whitespace.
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


def in_chars(letters: numpy.ndarray, cuts: Sequence[int]) -> list[tuple[int, int]]:
    """letters: from `letters_before`. cuts: the start and end of each fragment, in letters."""
    starts = letters.searchsorted(cuts[::2], side="right") - 1
    ends = numpy.maximum(letters.searchsorted(cuts[1::2]), starts)
    return list(zip(starts.tolist(), ends.tolist(), strict=True))

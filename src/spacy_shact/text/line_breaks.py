"""What the whitespace between two words says: a line ends, a paragraph ends, a word goes on."""

import re

from .markup import without_markup
from .normalize import INVISIBLE

_LINE_END = r"(?:\r\n|\r(?!\n)|[\n\v\x85\u2028])"
_SPACE = r"[^\S\r\n\v\f\x85\u2028\u2029]"
_ANY_BREAK = re.compile(r"[\r\n\v\f\x85\u2028\u2029]")
# A file with CRLF that was written again in text mode has "\r\r\n" for one line end.
_PARAGRAPH_END = re.compile(rf"[\f\u2029]|{_LINE_END}(?!(?<=\r)\r\n){_SPACE}*+{_LINE_END}")

HYPHENS = "-\u2010\u2011\uff0d"
SOFT_HYPHEN = "\xad"
# The whitespace after a hyphen that ends a line in the middle of a word.
WORD_BREAK = rf"{_SPACE}*+\r?{_LINE_END}{_SPACE}*+"


def ends_line(gap: str) -> bool:
    return _ANY_BREAK.search(gap) is not None


def ends_paragraph(text: str) -> bool:
    """Whether the text holds a blank line or a page break."""
    return _PARAGRAPH_END.search(INVISIBLE.sub("", without_markup(text))) is not None

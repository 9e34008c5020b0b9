"""What the whitespace between two words says: a line ends, a paragraph ends, a word goes on."""

import re
from itertools import pairwise

import numpy

_LINE_END = r"(?:\r\n|\r(?!\n)|[\n\v\x85\u2028])"
_BREAKS = r"\r\n\v\f\x85\u2028\u2029"
_SPACE = rf"[^\S{_BREAKS}]"
_ANY_BREAK = re.compile(f"[{_BREAKS}]")
# A file with CRLF that was written again in text mode has "\r\r\n" for one line end.
_PARAGRAPH_END = re.compile(rf"[\f\u2029]|{_LINE_END}(?!(?<=\r)\r\n){_SPACE}*+{_LINE_END}")

HYPHENS = "-\u2010\u2011\uff0d"
SOFT_HYPHEN = "\xad"
# The whitespace after a hyphen that ends a line in the middle of a word.
WORD_BREAK = rf"{_SPACE}*+\r?{_LINE_END}{_SPACE}*+"

# A line that is not blank, up to its last visible character. Group 1 is its first word.
_LINE = re.compile(rf"(?<![^{_BREAKS}]){_SPACE}*+(\S++)(?:[^{_BREAKS}]*\S)?")
_BULLET = re.compile(r"[-*•]|\d{1,2}[.)]")
_SENTENCE_END = re.compile(r"[.!?](?:\W{0,5}$|<| [A-Z])")
_WIDTHS = range(25, 133)  # that text is wrapped to, in characters
# Lines of a proportional font, as from a PDF, are full at this share of the longest.
_NEARLY_FULL = 0.9


def ends_line(gap: str) -> bool:
    return _ANY_BREAK.search(gap) is not None


def ends_paragraph(gap: str) -> bool:
    """Whether the gap holds a blank line or a page break."""
    return _PARAGRAPH_END.search(gap) is not None


def wrapped_lines(text: str) -> set[int]:
    """RETURNS the offsets of the lines that only go on with the line before, which was full.

        Type 2 diabetes                       |   ends by choice: "Treated" would have fitted
        Treated at the Royal Infirmary of     |   full: "Edinburgh." did not fit
        Edinburgh.                            |

    The margin is sought for the whole text, and for each paragraph, which may have its own.
    """
    lines = list(_LINE.finditer(text))
    gaps = (text[before.end() : line.start()] for before, line in pairwise(lines))
    starts = [0, *(i for i, gap in enumerate(gaps, 1) if ends_paragraph(gap)), len(lines)]
    blocks = {(0, len(lines)), *pairwise(starts)}
    return {offset for a, b in blocks if b - a > 1 for offset in _wrapped(lines[a:b])}


def _wrapped(lines: list[re.Match[str]]) -> list[int]:
    lengths = numpy.array([len(line[0]) for line in lines])
    # How long each line but the last would be with the next line's first word.
    extended = lengths[:-1] + [1 + len(line[1]) for line in lines[1:]]
    is_one_word = numpy.array([line.end(1) == line.end() for line in lines])

    def full_lines(width: int, share: float = 1.0) -> list[int]:
        is_full = (lengths[:-1] <= width) & (extended > share * width)
        return [i for i in is_full.nonzero()[0] if not _BULLET.fullmatch(lines[i + 1][1])]

    def fit(width: int) -> int:
        """A line may overrun the margin, as a table's does, but that speaks against it."""
        n_full = ((lengths[:-1] <= width) & (extended > width)).sum()
        return n_full - 2 * ((lengths > width) & ~is_one_word).sum()

    widths = {length for length in lengths.tolist() if length in _WIDTHS} | {lengths.max()}
    width = max(sorted(widths, reverse=True), key=fit)
    full = full_lines(width) if width in _WIDTHS else []
    is_many = len(full) >= 3
    # The longest line of any list looks full, and so do a table's rows. So the wording must agree.
    running_on = {i for i in full if _runs_on(lines[i], lines[i + 1], is_many)}
    prose = {i for i in full if any(map(str.islower, lines[i][0].split()))}
    if not running_on or len(running_on | prose) < len(full) / 4:
        return []
    return [lines[i + 1].start() for i in (full_lines(width, _NEARLY_FULL) if is_many else full)]


def _runs_on(line: re.Match[str], next_line: re.Match[str], trusts_case: bool) -> bool:
    """Whether a sentence seems to go on in the next line.

    trusts_case: if False, two lines that both start in lower case may be the items of a list.
    """
    if line[0].endswith(",") or (line[0][-1] not in ".!?" and _SENTENCE_END.search(next_line[0])):
        return True
    return next_line[1][0].islower() and (trusts_case or not line[1][0].islower())

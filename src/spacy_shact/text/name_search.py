"""Finding names in a text, whatever their case, spacing, line breaks and markup.

A text is cut into parts, and a name is the letters of some parts in a row:

    text     <b>Brindle-\\nmoor</b> L.T.D.
    parts       Brindle - moor     L . T . D .
    name        brindlemoorltd
"""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

import regex

from .line_breaks import ends_line
from .markup import MARKUP_STARTS
from .names import LATIN_ACCENT
from .normalize import UNSPACED, Edited, plain_edits

# A run of letters, a number, or any one other character. Underscores part words too.
_PART = regex.compile(rf"(?V1)[[\p{{L}}\p{{M}}]--[{UNSPACED}]]+|\d+|\S")
_TYPED = str.maketrans("‘’´`“”„«»–—−", '\'\'\'\'"""""---')
# Unicode does not take these letters apart, as it does "é".
_UNACCENTED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"})


@lru_cache(maxsize=2**15)
def fold(part: str) -> str:
    if part.isascii():
        return part.casefold()
    part = LATIN_ACCENT.sub("", unicodedata.normalize("NFKD", part.translate(_TYPED)))
    return part.casefold().translate(_UNACCENTED)


@lru_cache(maxsize=2**15)
def spell_out(part: str) -> str:
    """As `fold`, but "Müller" becomes "mueller", as in a passport or an e-mail address."""
    return fold(unicodedata.normalize("NFC", part).lower().translate(_SPELLED_OUT))


def is_word(part: str) -> bool:
    return part[0].isalnum()


class Parts:
    """Ranges of parts are `(first, last)`, with `last` exclusive."""

    def __init__(self, text: str, *, reads_markup: bool = False) -> None:
        """reads_markup: take tags and addresses as text, and not as the blanks that they show."""
        edits = [
            (start, end, shown or " " * (text[start] in MARKUP_STARTS))
            for start, end, shown in ([] if reads_markup else plain_edits(text))
        ]
        edited = Edited.of(text, edits) if edits else None
        self._text = text
        self.is_edited, self.plain = bool(edits), edited.text if edited else text
        matches = list(_PART.finditer(self.plain))
        self.texts = [match[0] for match in matches]
        # Where each part lies in `plain`, and in the text itself.
        self.plain_starts = self.starts = [match.start() for match in matches]
        self.plain_ends = self.ends = [match.end() for match in matches]
        if edited:
            self.starts = edited.starts[self.plain_starts].tolist()
            self.ends = edited.ends[[end - 1 for end in self.plain_ends]].tolist()

    def touched(self, start_char: int, end_char: int) -> tuple[int, int]:
        return bisect_right(self.ends, start_char), bisect_left(self.starts, end_char)

    def touched_in_plain(self, start: int, end: int) -> tuple[int, int]:
        return bisect_right(self.plain_ends, start), bisect_left(self.plain_starts, end)

    def chars(self, first: int, last: int) -> tuple[int, int]:
        return self.starts[first], self.ends[last - 1]

    def _mended(self, first: int, last: int) -> list[str]:
        """RETURNS these parts, with a word that a line's end or a tag has broken as one."""
        texts: list[str] = []
        for i in range(first, last):
            part, gap = self.texts[i], self._text[self.ends[i - 1] : self.starts[i]]
            if i > first + 1 and texts[-1] == "-" and ends_line(gap) and part.islower():
                texts[-2:] = [texts[-2] + part]
            elif i > first and gap.startswith("<") and gap.split() == [gap] and part.islower():
                texts[-1] += part
            else:
                texts.append(part)
        return texts

    def of_mention(self, cuts: Sequence[int]) -> list[str]:
        """cuts: the start and end of each fragment, in characters."""
        extents = map(self.touched, cuts[::2], cuts[1::2])
        return [text for extent in extents for text in self._mended(*extent)]

    def is_glued(self, i: int) -> bool:
        """Whether nothing stands between part i and the one before."""
        return 0 < i < len(self.texts) and self.plain_ends[i - 1] == self.plain_starts[i]

    def find(
        self, names: Iterable[str], *, skips_marks: bool, folding: Callable[[str], str] = fold
    ) -> Iterator[tuple[str, int, int]]:
        """Yield every place of every name, in a time that hardly grows with their number.

        names: each is its folded parts, joined. skips_marks: whether they lack punctuation.
        """
        wanted = sorted(set(names))
        numbers = [i for i, part in enumerate(self.texts) if not skips_marks or is_word(part)]
        folded = [folding(self.texts[i]) for i in numbers]
        for first in range(len(numbers)):
            letters, row = "", 0
            for last in range(first, len(numbers)):
                row = bisect_left(wanted, letters := letters + folded[last], row)
                if row == len(wanted) or not wanted[row].startswith(letters):
                    break
                if wanted[row] == letters:
                    yield letters, numbers[first], numbers[last] + 1

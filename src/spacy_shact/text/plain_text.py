"""A Doc's words as one string, for what is easier to find by characters."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate

from .abbreviations import Definition, ShortForms, find_definitions
from .words import Words


class PlainText:
    """Any whitespace is one space here, and broken words are whole."""

    def __init__(self, words: Words) -> None:
        self.source, self.words = words, words.texts

    @cached_property
    def _spaced(self) -> list[str]:
        pairs = zip(self.source.whitespace_before, self.words, strict=True)
        return [" " + word if gap else word for gap, word in pairs]

    @cached_property
    def text(self) -> str:
        return "".join(self._spaced)

    @cached_property
    def _ends(self) -> list[int]:
        return list(accumulate(map(len, self._spaced)))

    def between(self, start: int, end: int) -> str:
        """start, end: in words."""
        return self.text[self.start_char(start) : self.end_char(end)]

    def of(self, cuts: Sequence[int]) -> str:
        """cuts: the start and end of each fragment."""
        return " ".join(map(self.between, cuts[::2], cuts[1::2]))

    def start_char(self, start: int) -> int:
        return self._ends[start] - len(self.words[start])

    def end_char(self, end: int) -> int:
        return self._ends[end - 1]

    def touched(self, start_char: int, end_char: int) -> tuple[int, int]:
        """RETURNS the start and end of the words that these characters lie in."""
        return bisect_right(self._ends, start_char), bisect_right(self._ends, end_char - 1) + 1

    @cached_property
    def definitions(self) -> dict[str, Definition]:
        has_brackets = self.source.is_edited or "(" in self.source.text or "[" in self.source.text
        return find_definitions(self.text) if has_brackets else {}

    def abbreviations(self) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
        """Yield each use of a defined short form, with its long form, both in words."""
        if not self.definitions:
            return
        for short, start_char, end_char in ShortForms(self.definitions).find(self.text):
            start, end = self.touched(start_char, end_char)
            if (self.start_char(start), self.end_char(end)) == (start_char, end_char):
                yield (start, end), self.touched(*self.definitions[short])

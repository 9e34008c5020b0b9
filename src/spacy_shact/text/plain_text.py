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
        self.words = words.texts
        gaps = words.whitespace_before
        spaced = [" " + word if gap else word for gap, word in zip(gaps, self.words, strict=True)]
        self.text = "".join(spaced)
        self._ends = list(accumulate(map(len, spaced)))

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
        return find_definitions(self.text)

    def abbreviations(self) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
        """Yield each use of a defined short form, with its long form, both in words."""
        for short, start_char, end_char in ShortForms(self.definitions).find(self.text):
            start, end = self.touched(start_char, end_char)
            if (self.start_char(start), self.end_char(end)) == (start_char, end_char):
                yield (start, end), self.touched(*self.definitions[short])

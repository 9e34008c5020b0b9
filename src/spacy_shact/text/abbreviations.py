"""The abbreviations that a text defines: "fish-eye disease (FED)" or "FED (fish-eye disease)".

The rule is that of Schwartz and Hearst (2003): the letters of the short form stand in the long
one in order, and its first letter starts a word.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

_SHORT_IN_BRACKETS = re.compile(
    r"[(\[]\s*([^\W_][^\s()\[\];,]{1,11}(?: [^\s()\[\];,]{1,4})?)\s*[)\];,]"
)
_LONG_IN_BRACKETS = re.compile(
    r"(?<![\w-])([^\W_][\w-]{1,11})\s?[(\[]\s?([^\W_][^()\[\];,]{3,200}?)\s?[)\];,]"
)
_WORD = re.compile(r"\S+")
_LETTERS = re.compile(r"\w+")
_WORD_END = re.compile(r"s?(?!\w)")  # after a plural, if there is one
_OPENING = re.compile(r"[(\[]")
_WORD_BEFORE = re.compile(r"(?<![\w-])[\w-]+\s?\Z")
_REACH = 200  # characters

Definition = tuple[int, int]  # the start and end of a long form, in characters


def find_definitions(text: str) -> dict[str, Definition]:
    """RETURNS the first definition of each short form."""
    found: dict[str, Definition] = {}
    for match in _SHORT_IN_BRACKETS.finditer(text):
        short, bracket = match[1], match.start()
        is_new = short not in found and short != short.lower()
        if is_new and (extent := _long_form(short, text, max(bracket - _REACH, 0), bracket)):
            found[short] = extent
    for match in _long_forms_in_brackets(text):
        # Any word may stand before brackets. So it needs two capitals, and all that is in them.
        short, extent = match[1], match.span(2)
        is_new = short not in found and sum(map(str.isupper, short)) > 1
        if is_new and _long_form(short, text, *extent) == extent:
            found[short] = extent
    return found


def _long_forms_in_brackets(text: str) -> Iterator[re.Match[str]]:
    """From each bracket, as a search of the whole text would try the pattern at every word."""
    for opening in _OPENING.finditer(text):
        word = _WORD_BEFORE.search(text, max(opening.start() - 13, 0), opening.start())
        if word and (match := _LONG_IN_BRACKETS.match(text, word.start())):
            yield match


def _long_form(short: str, text: str, low: int, high: int) -> Definition | None:
    """RETURNS the shortest end of `text[low:high]` that `short` can stand for."""
    letters = [_bare(char) for char in short if char.isalnum()]
    words = list(_WORD.finditer(text, low, high))
    words = words[-min(len(letters) + 5, 2 * len(letters)) :]
    if not words:
        return None
    end = words[-1].end()
    for start in reversed(range(words[0].start(), end)):
        is_inside_word = start > 0 and text[start - 1].isalnum()
        if _bare(text[start]) == letters[-1] and not (len(letters) == 1 and is_inside_word):
            letters.pop()
        if not letters:
            is_longer = end - start > len(short) + 2 and short not in text[start:end].split()
            return (start, end) if is_longer else None
    return None


def _bare(char: str) -> str:
    """A short form often drops accents: EDF is Électricité de France."""
    return unicodedata.normalize("NFD", char.lower())[0]


class ShortForms:
    """Finds the uses of short forms, in a time that does not grow with their number."""

    def __init__(self, shorts: Iterable[str]) -> None:
        self._shorts = set(shorts)
        self._lengths = defaultdict(set)  # by the first character
        for short in self._shorts:
            self._lengths[short[0]].add(len(short))

    def find(self, text: str) -> Iterator[tuple[str, int, int]]:
        """Yield the longest short form at each place, with its start and end. Plurals count."""
        reached = 0
        for word in _LETTERS.finditer(text) if self._shorts else ():
            if (start := word.start()) < reached:
                continue
            for length in sorted(self._lengths.get(text[start], ()), reverse=True):
                short = text[start : start + length]
                if short in self._shorts and (ending := _WORD_END.match(text, start + len(short))):
                    yield short, start, (reached := ending.end())
                    break

    def spell_out(self, name: str, long_forms: Mapping[str, str]) -> str:
        """A long form that the name holds already is not repeated."""
        for short, start, end in reversed(list(self.find(name))):
            long = long_forms[short]
            name = name[:start] + ("" if long in name else long) + name[end:]
        return name

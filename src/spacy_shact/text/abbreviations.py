"""The abbreviations that a text defines, as in "fish-eye disease (FED)".

The rule is that of Schwartz and Hearst (2003): the letters of the short form stand in the long
one in order, and its first letter starts a word.
"""

import re
from collections.abc import Iterable

_IN_BRACKETS = re.compile(r"[(\[]\s*([^\W_][^\s()\[\];,]{1,11}(?: [^\s()\[\];,]{1,4})?)\s*[)\];,]")
_WORD = re.compile(r"\S+")
_REACH = 200  # characters

Definition = tuple[int, int]  # the start and end of a long form, in characters


def find_definitions(text: str) -> dict[str, Definition]:
    """RETURNS the first definition of each short form."""
    found: dict[str, Definition] = {}
    for match in _IN_BRACKETS.finditer(text):
        short = match[1]
        is_new = short not in found and short != short.lower()
        if is_new and (extent := _long_form(text, match.start(), short)):
            found[short] = extent
    return found


def short_form_pattern(shorts: Iterable[str]) -> re.Pattern[str]:
    """Matches a short form, which is group 1, or its plural."""
    choices = "|".join(map(re.escape, sorted(shorts, key=len, reverse=True)))
    return re.compile(rf"(?<!\w)({choices or '(?!)'})s?(?!\w)")


def _long_form(text: str, bracket: int, short: str) -> Definition | None:
    letters = [char.lower() for char in short if char.isalnum()]
    words = list(_WORD.finditer(text, max(bracket - _REACH, 0), bracket))
    words = words[-min(len(letters) + 5, 2 * len(letters)) :]
    if not words:
        return None
    end = words[-1].end()
    for start in reversed(range(words[0].start(), end)):
        is_inside_word = start > 0 and text[start - 1].isalnum()
        if text[start].lower() == letters[-1] and not (len(letters) == 1 and is_inside_word):
            letters.pop()
        if not letters:
            is_longer = end - start > len(short) + 2 and short not in text[start:end].split()
            return (start, end) if is_longer else None
    return None

"""The form in which names are compared, whatever their case, number, punctuation and tokens.

Keys are saved with a term list, so a change here needs a new format there.
"""

import unicodedata
from functools import lru_cache

import regex

from .normalize import INVISIBLE, UNSPACED

# A possessive is skipped. Letters and digits part, as "SCA1" is also written "SCA 1".
_PART = regex.compile(rf"(?V1)['’]s\b|([{UNSPACED}+#]|[[\p{{L}}\p{{M}}]--[{UNSPACED}]]+|\d+)")
_LATIN_ACCENT = regex.compile(r"(?<=\p{Latin})\p{M}+")
_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}


def name_key(name: str) -> str:
    """ "Wilms' Tumors, Type-II" -> "wilm tumor type 2". Empty for mere punctuation."""
    return " ".join(filter(None, map(word_key, name.split())))


@lru_cache(maxsize=2**16)
def word_key(word: str) -> str:
    if not word.isascii():
        word = unicodedata.normalize("NFKD", INVISIBLE.sub("", word))
        word = unicodedata.normalize("NFC", _LATIN_ACCENT.sub("", word))
    return " ".join(_stem(part) for part in _PART.findall(word.casefold()) if part)


def _stem(part: str) -> str:
    if len(part) > 4 and part.endswith("ies"):
        return part[:-3] + "y"
    if len(part) > 3 and part[-1] == "s" and part[-2] not in "isu":
        return part[:-1]
    return _ROMAN.get(part, part)

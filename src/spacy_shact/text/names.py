"""The forms in which names are compared, whatever their case, number, punctuation and tokens.

A saved pipeline holds only hashes of its gold's keys, which no migration can make anew. So what
is written here must stay as it is.
"""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import regex

from .normalize import INVISIBLE, UNSPACED

# A possessive is skipped. Letters and digits part, as "SCA1" is also written "SCA 1".
_PART = regex.compile(rf"(?V1)['’]s\b|([{UNSPACED}+#]|[[\p{{L}}\p{{M}}]--[{UNSPACED}]]+|\d+)")
LATIN_ACCENT = regex.compile(r"(?<=\p{Latin})\p{M}+")
# Without "v" and "x", which are as often letters: trisomy X is not trisomy 10.
_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "vi": "6", "vii": "7", "viii": "8", "ix": "9"}
_ROMAN |= {"xi": "11", "xii": "12", "xiii": "13"}
# Where a plural adds "es". A singular loses its "e" there too, so "aches" still meets "ache".
_BEFORE_ES = ("che", "she", "sse", "use", "xe", "ze", "oe")

_FUNCTION_WORDS = frozenset(["of", "the", "in", "and", "or", "with", "to", "type"])
_LOOSE_PREFIX = regex.compile(r"\b(non|anti|pseudo|hyper|hypo) ")
_GREEK = frozenset(["alpha", "beta", "gamma", "delta", "kappa"])
# Vowels and at most one consonant, after four letters: most inflections of European languages.
_ENDING = regex.compile(r"(?<=\w{4})[aeiouyаеиоуыяюіє]+[clmnrsвймх]?$")


def name_key(name: str) -> str:
    """ "Wilms' Tumors, Type-II" -> "wilm tumor type 2". Empty for mere punctuation."""
    return " ".join(filter(None, map(word_key, name.split())))


@lru_cache(maxsize=2**16)
def word_key(word: str) -> str:
    if not word.isascii():
        word = unicodedata.normalize("NFKD", INVISIBLE.sub("", word))
        word = unicodedata.normalize("NFC", LATIN_ACCENT.sub("", word))
    return " ".join(_singular(part) for part in _PART.findall(word.casefold()) if part)


def _singular(part: str) -> str:
    if len(part) > 4 and part.endswith("ies"):
        return part[:-3] + "y"
    if len(part) > 3 and part[-1] == "s" and part[-2] not in "isu":
        part = part[:-1]
    if len(part) > 3 and part.endswith(_BEFORE_ES):
        return part[:-1]
    return _ROMAN.get(part, part)


def content_words(key: str) -> list[str]:
    """ "cancer of the non small cell type" -> ["cancer", "nonsmall", "cell"]"""
    words = _LOOSE_PREFIX.sub(r"\1", key).split()
    return [word for word in words if word not in _FUNCTION_WORDS] or words


@lru_cache(maxsize=2**16)
def stem(word: str) -> str:
    """ "anaemia" and "anemic" -> "anem". word: of a key."""
    american = word.replace("ae", "e").replace("oe", "e").replace("our", "or")
    return word if is_index(word) else _ENDING.sub("", american.replace("ency", "ent"))


def is_index(word: str) -> bool:
    """Whether it is a number or letter that tells the members of a family apart, as in "IL-6"."""
    return word.isdigit() or word in _GREEK or (len(word) == 1 and word < "\u0500")


def unordered_key(words: Iterable[str]) -> str:
    """The same for these words in any order. Only indices keep theirs: A123G is not G123A."""
    return " ".join(sorted(words, key=lambda word: "" if is_index(word) else word))

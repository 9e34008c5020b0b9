"""A text as it would have been typed, and where each of its characters came from.

Only other forms of the same letters are changed. Signs that ordinary text holds and that
NFKC would rewrite, such as "…", "½", "²" and "µ", stay.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy
import regex

from .markup import Edit, markup_edits

# Controls, the soft hyphen, zero-width characters, and marks of writing direction.
INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f\xad\u034f\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
)
# Scripts that put no spaces between words, for a character class of `regex`.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"

_HYPHENS = "\u2010\u2011"
_SUSPECT = re.compile(f"{INVISIBLE.pattern}|[{_HYPHENS}]")
_UNUSUAL = re.compile(r"[^ -~]")
_CHUNK = re.compile(r"\S+")
# A letter with its accents, or a Korean syllable. Normalising takes quadratic time in their
# number, hence the bound.
_LETTER = regex.compile(
    rf"{INVISIBLE.pattern}|.(?:(?!\u034f)[\p{{M}}\u1160-\u11ff\uff9e\uff9f]){{0,30}}"
)
_MANY_ACCENTS = regex.compile(r"\p{M}{31}")
# Joiners are part of the spelling of Persian, of Indian scripts and of emoji.
_NEEDS_JOINER = regex.compile(
    r"(?V1)[[\p{L}\p{M}\p{So}\p{Emoji_Modifier}]"
    r"--[\p{Latin}\p{Greek}\p{Cyrillic}\p{Han}\u0300-\u036f]]"
)
# In these scripts, wide punctuation is the ordinary kind.
_EAST_ASIAN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_SHAPES = ("<font>", "<wide>", "<narrow>", "<initial>", "<medial>", "<final>", "<isolated>")


@dataclass
class Edited:
    """A text after edits."""

    text: str
    starts: numpy.ndarray  # (n_chars,): where each character's source starts in the original
    ends: numpy.ndarray  # (n_chars,)

    @classmethod
    def of(cls, original: str, edits: Iterable[Edit]) -> "Edited":
        """edits: in order. One that starts inside another is left out."""
        parts: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        done = 0
        for start, end, replacement in [*edits, (len(original), len(original), "")]:
            if start < done:
                continue
            parts += [original[done:start], replacement]
            starts += [*range(done, start), *[start] * len(replacement)]
            ends += [*range(done + 1, start + 1), *[end] * len(replacement)]
            done = end
        return cls("".join(parts), numpy.array(starts, dtype=int), numpy.array(ends, dtype=int))

    def edit(self, edits: Iterable[Edit]) -> "Edited":
        """Edit again. The offsets still point into the first original."""
        new = Edited.of(self.text, edits)
        return Edited(new.text, self.starts[new.starts], self.ends[new.ends - 1])


def plain_edits(text: str) -> list[Edit]:
    """RETURNS what makes the text plain: nothing, for most texts."""
    # A reference such as "&shy;" stands for an invisible character.
    edits = [(start, end, INVISIBLE.sub("", shown)) for start, end, shown in markup_edits(text)]
    if any(map(_may_change, set(_UNUSUAL.findall(text)))) and not _is_plain(text):
        chunks = (chunk for chunk in _CHUNK.finditer(text) if not _is_plain(chunk[0]))
        edits += [edit for chunk in chunks for edit in _chunk_edits(chunk[0], chunk.start())]
    return sorted(edits)


@lru_cache(maxsize=2**14)
def _may_change(char: str) -> bool:
    return _plain_letter(char, True) != char or _LETTER.fullmatch(f"a{char}") is not None


def _is_plain(text: str) -> bool:
    if _SUSPECT.search(text):
        return False
    return text.isascii() or (
        not _MANY_ACCENTS.search(text) and unicodedata.is_normalized("NFKC", text)
    )


def _chunk_edits(chunk: str, offset: int) -> Iterator[Edit]:
    narrows_punctuation = any(map(str.isalnum, chunk)) and not _EAST_ASIAN.search(chunk)
    for match in _LETTER.finditer(chunk):
        letter, (start, end) = match[0], match.span()
        if letter in "\u200c\u200d" and start and _NEEDS_JOINER.match(chunk[start - 1]):
            continue
        plain = _plain_letter(letter, narrows_punctuation)
        if plain != letter:
            yield offset + start, offset + end, plain


@lru_cache(maxsize=4096)
def _plain_letter(letter: str, narrows_punctuation: bool) -> str:
    if INVISIBLE.match(letter):
        return ""
    if letter in _HYPHENS:
        return "-"
    first = letter[0]
    kind = unicodedata.decomposition(first)
    is_variant = (
        (first.isalnum() and kind.startswith(_SHAPES))
        or (kind.startswith("<compat>") and unicodedata.name(first).startswith("LATIN"))  # "ﬁ"
        or "\u2f00" <= first <= "\u2fd5"  # radicals, which PDFs give for Chinese characters
        or (narrows_punctuation and "\uff01" <= first <= "\uff5e")
    )
    plain = unicodedata.normalize("NFKC" if is_variant else "NFC", letter)
    return letter if " " in plain else plain

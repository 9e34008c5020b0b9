"""Where a tokenizer cuts the language's own tokens further.

A rule that is fitted to a corpus is saved with the pipeline. If it is about one word, it is
saved as a hash, so that the pipeline holds no text from its training.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache

import regex
from spacy.strings import hash_string  # type: ignore[attr-defined]

from ..errors import ShactError

Bounds = list[tuple[int, int]]  # of tokens, in characters

# What `keep_whole` protects, in any part of a token.
_WHOLE = re.compile(
    r"""
      (?:https?://|www\.)\S+
    | (?<![\w.+-])[\w.+-]+?(?:@[\w-]+(?:\.[\w-]+)+|\.(?:com|org|net|edu|gov)\b\S*)
    | \d+/\d+/\d+
    | (?:(?<![\w)])[-−])?\d+(?:[.,:]\d+)*(?:(?:st|nd|rd|th|s)\b)?   # 1,250.50, 10:30, 3rd
    | (?<!\w)(?<!\d-)(?:[^\W\d_]+\.)+(?:[^\W\d_]\b|(?!\w))   # Inc., Q.R.T., U.S; not 8-K.
    """,
    re.VERBOSE,
)
_LONGEST_WORD = 64  # characters; no longer token gets a rule of its own
# The rules that formats 1 to 3 fitted for one word. Either side may be "any letter".
_SPELLED_OUT = regex.compile(r"\(\?<=(?:\\b(\p{L}+)|\\p\{L\})\)\(\?=(?:(\p{L}+)\\b|\\p\{L\})\)")
_ANY = "*"
_HASH = re.compile(r"#[0-9a-f]{16}")


def word_hash(word: str) -> str:
    return word if _HASH.fullmatch(word) else f"#{hash_string(word):016x}"


def cut_hashes(token: str, offset: int) -> list[str]:
    """RETURNS the entries of `word_splits` that would cut a token here, the narrowest first."""
    if len(token) > _LONGEST_WORD:
        return []
    head, tail = token[:offset], token[offset:]
    sides = [(head, tail)]
    if head[-1].isalpha() and tail[0].isalpha():
        head, tail = re.split(r"\W", head)[-1], re.split(r"\W", tail)[0]
        sides = [(head, tail), (head, _ANY), (_ANY, tail)]
    return [word_hash(f"{head}|{tail}") for head, tail in sides]


def hash_spelled_out(patterns: Sequence[str]) -> tuple[list[str], list[str]]:
    """RETURNS the `splits` and `word_splits` that cut as these patterns do, and name no word."""
    others, hashes = [], []
    for pattern in patterns:
        if (match := _SPELLED_OUT.fullmatch(pattern)) and any(match.groups()):
            hashes.append(word_hash("|".join(match.groups(_ANY))))
        else:
            others.append(pattern)
    return others, hashes


class Splits:
    """The settings are those of `build_tokenizer_v1`."""

    def __init__(
        self, patterns: Sequence[str] = (), words: Sequence[str] = (), keep_whole: bool = False
    ) -> None:
        self._arguments = patterns, words, keep_whole
        if isinstance(patterns, str):
            raise ShactError(f"The tokenizer's splits are {patterns!r}. Put them in a list.")
        if odd := [word for word in words if not _HASH.fullmatch(word)]:
            raise ShactError(
                f"The tokenizer's word_splits have {odd[0]!r}, but take only the hashes that "
                "`init` writes. Put a rule of your own in splits, as a regular expression."
            )
        try:
            self._patterns = [regex.compile(pattern) for pattern in patterns]
        except regex.error as error:
            raise ShactError(
                f"The tokenizer's split {error.pattern!r} is no regular expression: {error}. "
                "Correct it under [nlp.tokenizer]."
            ) from None
        self._words, self._keep_whole = frozenset(words), keep_whole
        self._word_cuts = lru_cache(maxsize=2**15)(self._find_word_cuts)

    def __reduce__(self) -> tuple[type["Splits"], tuple]:
        return Splits, self._arguments

    def __bool__(self) -> bool:
        return bool(self._patterns or self._words)

    def cuts(self, text: str, tokens: Bounds) -> Iterator[list[int]]:
        """Yield for each token the offsets in the text at which it is cut, in order."""
        matches = (match for pattern in self._patterns for match in pattern.finditer(text))
        edges = sorted({edge for match in matches for edge in match.span()})
        for start, end in tokens:
            cuts = edges[bisect_right(edges, start) : bisect_left(edges, end)]
            if cuts and self._keep_whole:
                whole = protected_offsets(text, start, end)
                cuts = [cut for cut in cuts if cut not in whole]
            if self._words and (own := self._word_cuts(text[start:end])):
                cuts = sorted({*cuts, *(start + cut for cut in own)})
            yield [cut for cut in cuts if not text[cut].isspace()]

    def _find_word_cuts(self, token: str) -> list[int]:
        return [i for i in range(1, len(token)) if self._words.intersection(cut_hashes(token, i))]


def protected_offsets(text: str, start: int, end: int) -> set[int]:
    """RETURNS the offsets in one token that lie inside a URL, an address, a number or initials."""
    matches = _WHOLE.finditer(text, start, end)
    return {i for match in matches for i in range(match.start() + 1, match.end())}

"""Mending words that are broken at line ends.

`Lon-` `don` was `London`, but `London-` `based` was `London-based`. The Doc's other words
decide if they can, and else the encoder's vocabulary does.
"""

import re
from collections.abc import Callable

from .line_breaks import HYPHENS, SOFT_HYPHEN
from .words import Words

# Counts the encoder's pieces for a word. A word that it knows well has one.
CountPieces = Callable[[str], int]

_LETTERS = re.compile(r"[^\W\d_]*")
# An encoder has a piece for these as the end of a word too, which would hide "Leeds" in
# "Leeds-born".
_AFTER_NAMES = ("born", "bound", "like", "made", "style", "type", "wide")
_MAX_CHARS = 40  # of either part: more than this says nothing more


def join_broken_words(words: Words, count_pieces: CountPieces) -> Words:
    """RETURNS the words that the text would have had without those line breaks."""
    breaks = [
        (first, i)
        for i in words.line_starts()
        if not words.starts_sentence[i] and (first := words.before_hyphen(i)) is not None
    ]
    if not breaks:
        return words
    spellings = _spellings(words)
    # A text that breaks its words with soft hyphens means the hyphens that it shows.
    n_soft = sum(words.whitespace_before[last].startswith(SOFT_HYPHEN) for _, last in breaks)
    means_hyphens = n_soft >= max(3, len(breaks) / 2)
    joins: list[tuple[int, int, list[str]]] = []
    for first, last in breaks:
        goes_on = bool(joins) and joins[-1][1] > first
        start, _, parts = joins[-1] if goes_on else (first, 0, [words.texts[first]])
        if not words.whitespace_before[last].startswith(SOFT_HYPHEN):
            head = "".join(parts[-3:]).rstrip(HYPHENS)
            if not (
                means_hyphens
                or _is_in_chain(words, first, last, count_pieces)
                or _keeps_hyphen(head, words.texts[last], spellings, count_pieces)
            ):
                parts[-1] = parts[-1].rstrip(HYPHENS)
            elif last - first > 1:
                continue  # the tokenizer cuts at this hyphen
        parts.append(words.texts[last])
        joins[len(joins) - goes_on :] = [(start, last + 1, parts)]
    return words.joined([(start, end, "".join(parts)) for start, end, parts in joins])


def _spellings(words: Words) -> set[str]:
    """RETURNS the words in small letters, and the pairs that a hyphen joins within a line."""
    texts = [text.lower() for text in words.texts]
    pairs = [
        f"{texts[i - 1]}-{texts[i + 1]}"
        for i in range(1, len(texts) - 1)
        if texts[i] == "-" and not words.whitespace_before[i] and not words.whitespace_before[i + 1]
    ]
    return {*texts, *pairs}


def _is_in_chain(words: Words, first: int, last: int, count_pieces: CountPieces) -> bool:
    """Whether the break parts two words of a chain, as in `mother-` `in-law`."""
    texts, gaps = words.texts, words.whitespace_before
    has_more = (first and texts[first - 1] == "-" and not gaps[first]) or (
        texts[last + 1 : last + 2] == ["-"] and not any(gaps[last + 1 : last + 3])
    )
    if not has_more:
        return False
    left, right = texts[first].rstrip(HYPHENS), texts[last]
    return count_pieces(left) == count_pieces(right) == 1 < count_pieces(left + right)


def _keeps_hyphen(head: str, tail: str, spellings: set[str], count_pieces: CountPieces) -> bool:
    left, right = _leading_letters(head[::-1])[::-1], _leading_letters(tail)
    if len(left) < 2 or not right:  # "IL-2", "X-ray"
        return True
    is_whole, is_pair = (f"{left}{mark}{right}".lower() in spellings for mark in ("", "-"))
    if is_whole != is_pair:
        return is_pair
    n_whole = count_pieces(left + right)
    if left[-1].isupper() != right[0].isupper():  # "Anglo-Saxon", "HIV-positive"
        return not (left in ("Mc", "Mac") or (left.istitle() and right.istitle() and n_whole == 1))
    n_parts = count_pieces(left) + count_pieces(right)
    if n_parts == 2 and right in _AFTER_NAMES and len(left) > 2 and n_whole > 1:
        return True
    # Most hyphens at line ends are the typesetter's, so a tie goes to the whole word.
    return n_whole > n_parts and min(len(left), len(right)) > (2 if n_parts == 2 else 3)


def _leading_letters(text: str) -> str:
    return _LETTERS.findall(text[:_MAX_CHARS])[0]

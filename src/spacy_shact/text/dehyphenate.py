"""Mending words that are broken at line ends, or by a tag.

`Lon-` `don` was `London`, but `London-` `based` was `London-based`. The Doc's other words
decide if they can, and else the encoder's vocabulary does.
"""

import re
from collections.abc import Callable

from .line_breaks import HYPHENS, SOFT_HYPHEN
from .words import Join, Words

# Counts the encoder's pieces for a word. A word that it knows well has one.
CountPieces = Callable[[str], int]

_LETTERS = re.compile(r"[^\W\d_]*")
# An encoder has a piece for these as the end of a word too, which would hide "Leeds" in
# "Leeds-born".
_AFTER_NAMES = ("born", "bound", "like", "made", "style", "type", "wide")
_MAX_CHARS = 40  # of either part: more than this says nothing more
_MAX_JOINED = 1000  # characters: so a page of broken words takes no quadratic time


def join_broken_words(words: Words, count_pieces: CountPieces) -> Words:
    """RETURNS the words that the text would have had without those line breaks and tags."""
    return _join_across_markup(_join_across_lines(words, count_pieces), count_pieces)


def _join_across_lines(words: Words, count_pieces: CountPieces) -> Words:
    # Each break: the word that its hyphen hangs on, and the word that starts the next line.
    breaks = [
        (first, last)
        for last in words.line_starts()
        if not words.starts_sentence[last] and (first := words.before_hyphen(last)) is not None
    ]
    if not breaks:
        return words
    spellings = _spellings(words)
    soft = {last for _, last in breaks if words.whitespace_before[last].startswith(SOFT_HYPHEN)}
    # A text that breaks its words with soft hyphens means the hyphens that it shows.
    means_hyphens = len(soft) >= max(3, len(breaks) / 2)
    joins: list[Join] = []
    for first, last in breaks:
        is_broken_again = bool(joins) and joins[-1].end > first
        start = joins[-1].start if is_broken_again else first
        head = joins[-1].text if is_broken_again else words.texts[first]
        tail = words.texts[last]
        keeps_hyphen = last not in soft and (
            means_hyphens
            or _is_in_chain(words, first, last, count_pieces)
            or _keeps_hyphen(head.rstrip(HYPHENS), tail, spellings, count_pieces)
        )
        if keeps_hyphen and last - first > 1:
            continue  # the hyphen is a token of its own, as it is within a line
        if is_broken_again:
            joins.pop()
        head = head if keeps_hyphen or last in soft else head.rstrip(HYPHENS)
        joins.append(Join(start, last + 1, head[-_MAX_JOINED:] + tail))
    return words.joined(joins)


def _join_across_markup(words: Words, count_pieces: CountPieces) -> Words:
    """A tag parts two words, as in `Ada<lb/>left`, but not `<b>L</b>eeds` or `CO<sub>2</sub>`."""
    joins: list[Join] = []
    for i in words.after_markup():
        is_broken_again = bool(joins) and joins[-1].end == i
        head, tail = joins[-1].text if is_broken_again else words.texts[i - 1], words.texts[i]
        if not words.starts_sentence[i] and _is_one_word(head, tail, count_pieces):
            start = joins.pop().start if is_broken_again else i - 1
            joins.append(Join(start, i + 1, head[-_MAX_JOINED:] + tail))
    return words.joined(joins)


def _is_one_word(head: str, tail: str, count_pieces: CountPieces) -> bool:
    is_new_word = tail[0].isupper() and (head[-1].islower() or tail[1:].islower())
    if is_new_word or not (head + tail).isalnum():
        return False
    is_code = not head[-3:].islower() and (head[-1].isdigit() or tail[0].isdigit())
    is_drop_cap = len(head) == 1 and count_pieces(tail) > 1
    if is_code or is_drop_cap:
        return True
    return count_pieces(head + tail) < count_pieces(head) + count_pieces(tail)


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
        is_known_name = left.istitle() and right.istitle() and n_whole == 1  # "YouTube"
        return not (left in ("Mc", "Mac") or is_known_name)
    n_parts = count_pieces(left) + count_pieces(right)
    if n_parts == 2 and right in _AFTER_NAMES and len(left) > 2 and n_whole > 1:
        return True
    # Most hyphens at line ends are the typesetter's, so a tie goes to the whole word.
    longest_syllable = 2 if n_parts == 2 else 3  # a part that is longer may be a word
    return n_whole > n_parts and min(len(left), len(right)) > longest_syllable


def _leading_letters(text: str) -> str:
    return _LETTERS.findall(text[:_MAX_CHARS])[0]

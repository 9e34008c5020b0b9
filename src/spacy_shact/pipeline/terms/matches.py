"""The matches of a term list in one Doc, sorted into kinds that differ in how sure they are."""

from typing import NamedTuple

from ...text.names import word_key
from ...text.plain_text import PlainText
from .term_list import TermList

INNER, ACRONYM, PHRASE, WORD, UNCAPITALIZED = "inner", "acronym", "phrase", "word", "uncapitalized"
_SHORT, _SHORT_IN_CAPITALS = 3, 5  # letters of a term that matches only as it is written
_BREAKS = frozenset(".,;:!?")


class Match(NamedTuple):
    start: int  # in words
    end: int
    kind: str
    key: str
    labels: frozenset[str]  # the list's


def find_matches(terms: TermList, plain: PlainText) -> list[Match]:
    """RETURNS them by start, the longer first. A Doc's own abbreviations match nothing."""
    defined = {short for short, _ in plain.abbreviations()}
    found = terms.find(list(map(word_key, plain.words)))
    matches, reached = [], 0
    for start, end, rows in sorted(found, key=lambda match: (match[0], -match[1])):
        text, key = plain.between(start, end), terms.keys[rows[0]]
        n_letters = len(
            key.replace(" ", "").encode()
        )  # one Chinese character says as much as three
        breaks = _BREAKS.intersection(plain.words[start:end])
        spelled = {
            row: is_acronym
            for row in rows
            for term in [terms.texts[row]]
            for is_acronym in [n_letters <= (_SHORT_IN_CAPITALS if term.isupper() else _SHORT)]
            if (term == text or not is_acronym) and breaks.issubset(term)
        }
        if not spelled or (start, end) in defined:
            continue
        if end <= reached:
            kind = INNER
        elif all(spelled.values()):
            kind = ACRONYM
        elif end - start > 1:
            kind = PHRASE
        elif text.islower() and not any(terms.texts[row].islower() for row in spelled):
            kind = UNCAPITALIZED  # "apple" for "Apple"
        else:
            kind = WORD
        matches.append(Match(start, end, kind, key, frozenset(terms.labels[r] for r in spelled)))
        reached = max(reached, end)
    return matches

"""The matches of a term list in one Doc, sorted into kinds that differ in how sure they are."""

from typing import NamedTuple

from ...text.names import name_key, word_key
from ...text.plain_text import PlainText
from .term_list import TermList

INNER, ACRONYM, PHRASE, WORD, UNCAPITALIZED = "inner", "acronym", "phrase", "word", "uncapitalized"
_SHORT, _SHORT_IN_CAPITALS = 3, 5  # letters of a term that counts as an acronym
_BREAKS = frozenset(".,;:!?")


class TermMatch(NamedTuple):
    start: int  # in words
    end: int
    kind: str
    key: str
    labels: frozenset[str]  # the list's


def find_matches(terms: TermList, plain: PlainText) -> list[TermMatch]:
    """RETURNS them by start, the longer first. A Doc's own abbreviations match nothing."""
    defined = {short for short, _ in plain.abbreviations()}
    found = terms.find(list(map(word_key, plain.words)))
    matches, reached = [], 0
    for start, end, rows in sorted(found, key=lambda match: (match[0], -match[1])):
        text, breaks = plain.between(start, end), _BREAKS.intersection(plain.words[start:end])
        # Punctuation inside a match must be the term's own, as in "St. Ives".
        own = [row for row in rows if breaks.issubset(terms.texts[row])]
        own = [row for row in own if fits_spelling(terms.texts[row], text)]
        if not own or (start, end) in defined:
            continue
        spellings = [terms.texts[row] for row in own]
        if end <= reached:
            kind = INNER
        elif all(map(_is_acronym, spellings)):
            kind = ACRONYM
        elif end - start > 1:
            kind = PHRASE
        elif text.islower() and not any(term.islower() for term in spellings):
            kind = UNCAPITALIZED  # "apple" for "Apple"
        else:
            kind = WORD
        labels = frozenset(terms.labels[row] for row in own)
        matches.append(TermMatch(start, end, kind, terms.keys[rows[0]], labels))
        reached = max(reached, end)
    return matches


def fits_spelling(term: str, text: str) -> bool:
    """An acronym must stand as it is written, if it has capitals: "WAS" is not "was"."""
    return term in (text, text.lower()) or not _is_acronym(term)


def _is_acronym(term: str) -> bool:
    # In bytes, since one Chinese character says as much as three letters.
    size = len(name_key(term).replace(" ", "").encode())
    return size <= (_SHORT_IN_CAPITALS if term.isupper() else _SHORT)

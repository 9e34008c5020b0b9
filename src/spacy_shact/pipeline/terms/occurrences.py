"""How a corpus's gold treats the matches of a term list."""

from collections import Counter, defaultdict
from typing import NamedTuple

from ...spans.annotation import Annotation
from ...spans.discontinuous import MentionKey
from ...text.names import name_key
from ...text.plain_text import PlainText
from .matches import ACRONYM, TermMatch

_COPIED_SHARE = 0.75  # a list with this share of the gold's names may have been made from it


class Occurrence(NamedTuple):
    """Of a term in the gold's text."""

    gold: Annotation
    labels: frozenset[str]  # of the smallest gold mention that it starts, ends or is
    is_exact: bool  # whether it is that mention

    @classmethod
    def of(cls, match: TermMatch, near: list[MentionKey], gold: Annotation) -> "Occurrence":
        """near: the mentions that share an end with it."""
        sizes = {m: m.end - m.start for m in near if m.start <= match.start and match.end <= m.end}
        least = min(sizes.values(), default=0)
        labels = frozenset(mention.label for mention, size in sizes.items() if size == least)
        return cls(gold, labels, least == match.end - match.start)


class Occurrences:
    def __init__(self) -> None:
        self.n_words = 0
        self.n_inside: Counter[str] = Counter()  # words in mentions, by label
        self._by_term: dict[TermMatch, list[Occurrence]] = defaultdict(list)  # without its place
        self._mention_keys: set[str] = set()
        self._short_form_keys: set[str] = set()

    def add(self, plain: PlainText, matches: list[TermMatch], gold: Annotation) -> None:
        """gold: in words."""
        self.n_words += len(plain.words)
        self._short_form_keys.update(map(name_key, plain.definitions))
        starting, ending = defaultdict(list), defaultdict(list)
        for mention in gold.mentions:
            if mention.is_continuous:
                self._mention_keys.add(name_key(plain.of(mention.cuts)))
                self.n_inside[mention.label] += mention.end - mention.start
                starting[mention.start].append(mention)
                ending[mention.end].append(mention)
        for match in matches:
            if not gold.unknown[match.start : match.end].any():
                found = Occurrence.of(match, starting[match.start] + ending[match.end], gold)
                self._by_term[match._replace(start=0, end=0)].append(found)

    def representative(self) -> dict[TermMatch, list[Occurrence]]:
        """RETURNS those that show how the list will do on new text."""
        listed = self._mention_keys & {term.key for term in self._by_term}
        is_copied = len(listed) >= _COPIED_SHARE * len(self._mention_keys)
        found = {}
        for term, own in self._by_term.items():
            # Training cuts Docs into parts, of which only one has an abbreviation's definition.
            if term.kind == ACRONYM and term.key in self._short_form_keys:
                continue
            # A term that was copied from a mention is right there for sure, so only its other
            # occurrences tell. With none, it counts as right half the time.
            source = next((one for one in own if one.is_exact and is_copied), None)
            others = [one for one in own if one is not source]
            found[term] = others or [*own, Occurrence(own[0].gold, frozenset(), False)]
        return found

"""How a corpus's gold treats the matches of a term list."""

from collections import Counter, defaultdict
from typing import NamedTuple

from ...spans.annotation import Annotation
from ...spans.discontinuous import MentionKey
from ...text.names import name_key
from ...text.plain_text import PlainText
from .matches import ACRONYM, Match

_COPIED_SHARE = 0.75  # a list with this share of the gold's names may have been made from it


class Use(NamedTuple):
    """One occurrence of a term."""

    gold: Annotation
    around: frozenset[str]  # the labels of the smallest gold mention that it starts, ends or is
    is_exact: bool

    @classmethod
    def of(cls, match: Match, near: list[MentionKey], gold: Annotation) -> "Use":
        sizes = {m: m.end - m.start for m in near if m.start <= match.start and match.end <= m.end}
        least = min(sizes.values(), default=0)
        labels = frozenset(mention.label for mention, size in sizes.items() if size == least)
        return cls(gold, labels, least == match.end - match.start)


class Uses:
    def __init__(self) -> None:
        self.n_words = 0
        self.n_inside: Counter[str] = Counter()  # words in mentions, by label
        self._uses: dict[Match, list[Use]] = defaultdict(list)  # by a match without its place
        self._names: set[str] = set()
        self._defined: set[str] = set()

    def add(self, plain: PlainText, matches: list[Match], gold: Annotation) -> None:
        """gold: in words."""
        self.n_words += len(plain.words)
        self._defined.update(map(name_key, plain.definitions))
        starting, ending = defaultdict(list), defaultdict(list)
        for mention in gold.mentions:
            if mention.is_continuous:
                self._names.add(name_key(plain.of(mention.cuts)))
                self.n_inside[mention.label] += mention.end - mention.start
                starting[mention.start].append(mention)
                ending[mention.end].append(mention)
        for match in matches:
            if not gold.unknown[match.start : match.end].any():
                use = Use.of(match, starting[match.start] + ending[match.end], gold)
                self._uses[match._replace(start=0, end=0)].append(use)

    def telling(self) -> dict[Match, list[Use]]:
        """RETURNS the uses that show how the list will do on new text."""
        listed = self._names & {match.key for match in self._uses}
        is_copied = len(listed) >= _COPIED_SHARE * len(self._names)
        found = {}
        for match, uses in self._uses.items():
            # Training cuts Docs into parts, of which only one has an abbreviation's definition.
            if match.kind == ACRONYM and match.key in self._defined:
                continue
            # A term that was copied from a mention is right there for sure, so only its other
            # uses tell. With none, it counts as right half the time.
            source = next((use for use in uses if use.is_exact and is_copied), None)
            others = [use for use in uses if use is not source]
            found[match] = others or [*uses, Use(uses[0].gold, frozenset(), False)]
        return found

"""From mentions to concept ids, by the names that the gold and the term list give them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from ...spans.discontinuous import MentionKey, pairs
from ...text.abbreviations import find_definitions
from ...text.names import name_key
from ...text.words import Words
from .id_spelling import IdSpelling
from .near import NearNames
from .term_list import Term, TermList

FLOOR = 0.55  # of a near match's similarity
# Of near matches, one is preferred whose concept the gold has, or the Doc names exactly.
_IN_GOLD, _IN_DOC = 0.1, 0.2
# Two labels name the same kind of thing if this share of one's gold is known under the other.
_SAME_KIND = 0.1
_LONGEST = 300  # characters of a mention that can have a near match
_N_CACHED = 2**14


class WordsText:
    """The words as one plain string."""

    def __init__(self, words: Words) -> None:
        spaced = [
            " " * bool(gap) + word
            for gap, word in zip(words.whitespace_before, words.texts, strict=True)
        ]
        self.text, self._words = "".join(spaced), words.texts
        self.ends = [0]
        for part in spaced:
            self.ends.append(self.ends[-1] + len(part))

    def start(self, word: int) -> int:
        return self.ends[word + 1] - len(self._words[word])

    def of(self, mention: MentionKey) -> str:
        return " ".join(self.text[self.start(a) : self.ends[b]] for a, b in pairs(mention.cuts))


class Linker:
    def __init__(self, gold: Mapping[Term, int], terms: TermList) -> None:
        """gold: how often each mention occurs, with its id or with none."""
        self._terms, self._gold = terms, gold
        self._named: dict[str, list[Term]] = defaultdict(list)
        self._counts: Counter[str] = Counter()
        for term, count in gold.items():
            if term.id:
                self._named[name_key(term.text)].append(term)
                self._counts[term.id] += count
        self._spell = IdSpelling(self._counts)
        self._nearest: dict[str, list[tuple[str, float]]] = {}

    @cached_property
    def _near(self) -> NearNames:
        listed = (key for key, kb_id in zip(self._terms.keys, self._terms.ids, strict=True) if kb_id)
        return NearNames(list(dict.fromkeys([*self._named, *listed])))

    def _listed(self, key: str) -> Iterator[Term]:
        terms = self._terms
        for row in terms.rows(key):
            if terms.ids[row]:
                yield Term(terms.texts[row], terms.labels[row], self._spell(terms.ids[row]))

    @cached_property
    def _kinds(self) -> set[tuple[str, str]]:
        """Pairs of a mention's label and another, under which its concept may be known."""
        labels_of = defaultdict(set)
        for term in self._gold:
            labels_of[term.id].add(term.label)
        sizes, shared = Counter(term.label for term in self._gold), Counter[tuple[str, str]]()
        with_ids = {term.label for term in self._gold if term.id}
        for text, label, kb_id in self._gold:
            listed = self._listed(name_key(text))
            others = {term.label for term in listed if term.id == kb_id or label not in with_ids}
            shared.update((label, other) for other in others | (labels_of[kb_id] if kb_id else set()))
        return {pair for pair, n in shared.items() if n >= _SAME_KIND * sizes[pair[0]]}

    def _fitting(self, terms: Iterable[Term], label: str) -> list[Term]:
        return [
            term
            for term in terms
            if term.label.casefold() == label.casefold() or (label, term.label) in self._kinds
        ]

    def _exact(self, key: str, text: str, label: str) -> str | None:
        """The gold overrules the list. The same spelling decides next, and then frequency."""
        found = self._fitting(self._named.get(key, ()), label)
        found = found or self._fitting(self._listed(key), label)
        found = [term for term in found if term.text == text] or found
        votes: Counter[str] = Counter()
        for term in found:
            votes[term.id] += self._gold.get(term, 0) * (2 if term.label == label else 1)
        return max(votes, key=lambda kb_id: (votes[kb_id], self._counts[kb_id]), default=None)

    def _inexact(self, key: str, text: str, label: str, in_doc: set[str | None]) -> str | None:
        if (nearest := self._nearest.get(key)) is None:
            if len(self._nearest) >= _N_CACHED:
                self._nearest = {}
            nearest = [pair for pair in self._near.nearest(key) if pair[1] >= FLOOR]
            self._nearest[key] = nearest
        best, best_score = None, 0.0
        for other, score in nearest:
            if kb_id := self._exact(other, text, label):
                score += _IN_GOLD * (kb_id in self._counts) + _IN_DOC * (kb_id in in_doc)
                if score > best_score:
                    best, best_score = kb_id, score
        return best

    def link(self, words: Words, mentions: Iterable[MentionKey]) -> dict[MentionKey, str]:
        """mentions: all of one Doc, in its words."""
        names = _spelled_out(WordsText(words), list(mentions))
        keys = {(text, m.label): name_key(text) for m, text in names.items()}
        ids = {name: self._exact(key, *name) for name, key in keys.items()}
        in_doc = set(ids.values())
        for name, key in keys.items():
            if ids[name] is None and len(key) <= _LONGEST:
                ids[name] = self._inexact(key, *name, in_doc)
        return {m: kb_id for m, text in names.items() if (kb_id := ids[text, m.label])}


def _spelled_out(words: WordsText, mentions: list[MentionKey]) -> dict[MentionKey, str]:
    """RETURNS each mention's text, with the Doc's long forms in place of its abbreviations."""
    names = {mention: words.of(mention) for mention in mentions}
    definitions = find_definitions(words.text) if names else {}
    if not definitions:
        return names
    # A mention before the brackets knows where the long form starts better than the letters do.
    starts = defaultdict(list)
    for mention in mentions:
        if mention.is_continuous:
            starts[words.ends[mention.end]].append(words.start(mention.start))
    long_forms = {}
    for short, found in definitions.items():
        earlier = (start for start in starts[found.end] if start <= found.start)
        long_forms[short] = words.text[max(earlier, default=found.start) : found.end]
    shorts = "|".join(map(re.escape, sorted(long_forms, key=len, reverse=True)))
    pattern = re.compile(rf"\( ?(?:{shorts}) ?\)|(?<!\w)({shorts})s?(?!\w)")
    return {m: pattern.sub(lambda x: long_forms.get(x[1], ""), text) for m, text in names.items()}

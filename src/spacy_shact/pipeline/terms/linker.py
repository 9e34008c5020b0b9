"""From mentions to concept ids, by the names that the gold and the term list give them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import cached_property

from ...spans.discontinuous import MentionKey
from ...text.abbreviations import short_form_pattern
from ...text.names import name_key
from ...text.plain_text import PlainText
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

LabelPair = tuple[str, str]


class Linker:
    def __init__(self, gold: Mapping[Term, int], terms: TermList, kin: Set[LabelPair]) -> None:
        """gold: how often each name has each id. kin: see `find_kin`."""
        self._terms, self._gold, self._kin = terms, gold, kin
        self._named: dict[str, list[Term]] = defaultdict(list)
        self._counts: Counter[str] = Counter()
        for term, count in gold.items():
            self._named[name_key(term.text)].append(term)
            self._counts[term.id] += count
        self._spell = IdSpelling(self._counts)
        self._nearest: dict[str, list[tuple[str, float]]] = {}

    @cached_property
    def _near(self) -> NearNames:
        listed = (
            key for key, kb_id in zip(self._terms.keys, self._terms.ids, strict=True) if kb_id
        )
        return NearNames(list(dict.fromkeys([*self._named, *listed])))

    def _listed(self, key: str) -> Iterator[Term]:
        terms = self._terms
        for row in terms.rows(key):
            if terms.ids[row]:
                yield Term(terms.texts[row], terms.labels[row], self._spell(terms.ids[row]))

    def find_kin(self, mentions: Set[Term]) -> set[LabelPair]:
        """RETURNS pairs of a gold label and another under which its concepts are known, in the
        gold or the list: a `Modifier` may be a `Disease`, but no person gets a town's id."""
        labels_of = defaultdict(set)
        for term in self._gold:
            labels_of[term.id].add(term.label)
        sizes, shared = Counter(term.label for term in mentions), Counter[LabelPair]()
        with_ids = {term.label for term in mentions if term.id}
        for text, label, kb_id in mentions:
            listed = self._listed(name_key(text))
            others = {term.label for term in listed if term.id == kb_id or label not in with_ids}
            shared.update((label, other) for other in others | labels_of[kb_id])
        return {pair for pair, n in shared.items() if n >= _SAME_KIND * sizes[pair[0]]}

    def _fitting(self, terms: Iterable[Term], label: str) -> list[Term]:
        own = ("", label.casefold())
        return [t for t in terms if t.label.casefold() in own or (label, t.label) in self._kin]

    def _exact(self, key: str, text: str, label: str) -> str | None:
        """The gold overrules the list. Then the label decides, the spelling, and frequency."""
        found = self._fitting(self._named.get(key, ()), label)
        found = found or self._fitting(self._listed(key), label)
        found = [term for term in found if term.label == label] or found
        found = [term for term in found if term.text == text] or found
        votes: Counter[str] = Counter()
        for term in found:
            votes[term.id] += self._gold.get(term, 0)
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

    def link(self, plain: PlainText, mentions: Iterable[MentionKey]) -> dict[MentionKey, str]:
        """mentions: all of one Doc, in its words."""
        names = _spelled_out(plain, list(mentions))
        keys = {(text, m.label): name_key(text) for m, text in names.items()}
        ids = {name: self._exact(key, *name) for name, key in keys.items()}
        in_doc = set(ids.values())
        for name, key in keys.items():
            if ids[name] is None and len(key) <= _LONGEST:
                ids[name] = self._inexact(key, *name, in_doc)
        return {m: kb_id for m, text in names.items() if (kb_id := ids[text, m.label])}


def _spelled_out(plain: PlainText, mentions: list[MentionKey]) -> dict[MentionKey, str]:
    """RETURNS each mention's text, with the Doc's long forms in place of its abbreviations."""
    names = {mention: plain.of(mention.cuts) for mention in mentions}
    if not names or not plain.definitions:
        return names
    # A mention before the brackets knows where the long form starts better than the letters do.
    starts = defaultdict(list)
    for mention in mentions:
        if mention.is_continuous:
            starts[plain.end_char(mention.end)].append(plain.start_char(mention.start))
    long_forms = {
        short: plain.text[max((s for s in starts[end] if s <= start), default=start) : end]
        for short, (start, end) in plain.definitions.items()
    }
    pattern = short_form_pattern(long_forms)

    def spell_out(name: str) -> str:
        # A mention that holds the definition needs the long form only once.
        return pattern.sub(lambda x: "" if long_forms[x[1]] in name else long_forms[x[1]], name)

    return {mention: spell_out(name) for mention, name in names.items()}

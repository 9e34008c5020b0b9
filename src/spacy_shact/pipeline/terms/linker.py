"""From mentions to concept ids, by the names that the gold and the term list give them."""

import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from ...text.names import is_index, name_key, unordered_key
from .gold_names import GoldName, GoldNames, checksum
from .link_scores import PRIOR, Features, Weights, best_id, fit_weights
from .matches import fits_spelling
from .near import NearNames, Overlap
from .term_list import Term, TermList

# Two labels name the same kind of thing if this share of one's names is known under the other.
_SAME_KIND = 0.1
_LONGEST = 300  # characters of a mention that can have a near match
_N_CACHED = 2**14
_MOST_EXAMPLES = 4000  # more would only slow down the fit
_COORDINATION = re.compile(r"\b(?:and|or)\b|/")

CandidateIds = dict[str, Features]


class Name(NamedTuple):
    """What is linked of a mention."""

    text: str  # with its Doc's abbreviations spelled out
    label: str
    written: str  # as it stands


GoldDoc = Counter[tuple[Name, str]]  # its names with their ids, which may be empty


@dataclass
class Linker:
    terms: TermList
    near: NearNames
    gold: GoldNames = field(default_factory=GoldNames)
    weights: Weights = field(default_factory=PRIOR.copy)
    # Pairs of a mention's label and another, of the gold or the list, whose ids it may take.
    compatible: set[tuple[str, str]] = field(default_factory=set)
    # False until the gold has shown enough of the terms that have no label.
    knows_unlabelled: bool = False
    _near_cache: dict[tuple[str, str], CandidateIds] = field(default_factory=dict)

    def link(self, names: Iterable[Name]) -> dict[Name, tuple[str, float]]:
        """names: of one Doc. RETURNS each one's likeliest id, if any, and its chance."""
        return {name: best_id(own, self.weights) for name, own in self._candidates(names).items()}

    def _candidates(self, names: Iterable[Name]) -> dict[Name, CandidateIds]:
        """The gold overrules the list, and an exact match any near one."""
        exact = {name: self._exact(name.text, name.label) for name in dict.fromkeys(names)}
        in_doc = {best_id(own, self.weights)[0] for own in exact.values()}
        short_forms = defaultdict(set)
        for name in exact:
            if name.written != name.text:
                short_forms[name.text].add(name.written)
        return {
            name: own or self._near_in_doc(name, short_forms[name.text], in_doc)
            for name, own in exact.items()
        }

    def _is_compatible(self, label: str, other: str) -> bool:
        return label.casefold() == other.casefold() or (label, other) in self.compatible

    def _exact(self, text: str, label: str) -> CandidateIds:
        found = self._in_gold(text, label) or self._in_list(text, label)
        is_acronym = len(text) <= 6 and sum(map(str.isupper, text)) >= min(len(text), 2)
        return {kb_id: own | {"acronym": is_acronym} for kb_id, own in found.items()}

    def _in_gold(self, text: str, label: str) -> CandidateIds:
        counts = self.gold.named(text)
        names = [name for name in counts if self._is_compatible(label, name.label)]
        names = [name for name in names if name.label == label] or names
        votes = _votes(names, counts)
        # "Brca1" is a mouse's gene, and "BRCA1" ours.
        spelled_so = [name for name in names if name.text_sum == checksum(text)] or names
        return {
            name.id: _kind("gold name", label) | {"log of its count": math.log(votes[name.id])}
            for name in spelled_so
        }

    def _listed(self, key: str) -> Iterator[Term]:
        terms = self.terms
        for row in terms.rows(key):
            if terms.ids[row]:
                yield Term(terms.texts[row], terms.labels[row], self.gold.respell(terms.ids[row]))

    def _in_list(self, text: str, label: str) -> CandidateIds:
        listed = list(self._listed(name_key(text)))
        sure = [term for term in listed if self._is_compatible(label, term.label)]
        terms = sure or [term for term in listed if not term.label and not self.knows_unlabelled]
        terms = [term for term in terms if term.label == label] or terms
        terms = [term for term in terms if term.text == text] or terms
        well_spelled = {term.id for term in terms if fits_spelling(term.text, text)}
        return {
            term.id: {
                **_kind("listed name", label),
                "concept in the gold": bool(self.gold.labels_of(term.id)),
                "listed acronym in another case": term.id not in well_spelled,
                "list may not be of this label": not sure,
            }
            for term in terms
        }

    def _near_in_doc(self, name: Name, short_forms: Set[str], in_doc: Set[str]) -> CandidateIds:
        if (found := self._near_cache.get(key := (name.text, name.label))) is None:
            if len(self._near_cache) >= _N_CACHED:
                self._near_cache = {}
            found = self._near_cache[key] = self._near(*key)
        of_short_forms = {kb_id for text in short_forms for kb_id in self._exact(text, name.label)}
        return {
            kb_id: {
                **features,
                "short form has this id": kb_id in of_short_forms,
                "concept named in the Doc": kb_id in in_doc,
            }
            for kb_id, features in found.items()
        }

    def _near(self, text: str, label: str) -> CandidateIds:
        """Each concept is judged by its nearest name."""
        if len(text) > _LONGEST:
            return {}
        near = self._near_names(name_key(text), label)
        nearest_last = sorted(near, key=lambda pair: pair[1].nearness)
        return self._joined(text, label) | {
            kb_id: {
                **_kind("near name", label),
                "share of the mention left over": 1 - overlap.mention_share,
                "share of the name left over": 1 - overlap.name_share,
                "no word left over": not overlap.left_over,
                "same words": overlap.is_same_words and not overlap.left_over,
                "index left over": any(map(is_index, overlap.left_over)),
                "coordination": bool(_COORDINATION.search(text)),
                "concept in the gold": bool(self.gold.labels_of(kb_id)),
            }
            for kb_id, overlap in dict(nearest_last).items()
        }

    def _joined(self, text: str, label: str) -> CandidateIds:
        """Some gold gives "breast and ovarian cancer" the ids of both, with a bar between."""
        *firsts, last = (part.strip() for part in _COORDINATION.sub(",", text).split(","))
        _, _, shared = last.partition(" ")
        names = [f"{first} {shared}" for first in firsts if first] + [last]
        ids = dict.fromkeys(best_id(self._exact(name, label), self.weights)[0] for name in names)
        return {"|".join(ids): {"joined ids": 1}} if len(ids) > 1 and all(ids) else {}

    def _near_names(self, key: str, label: str) -> Iterator[tuple[str, Overlap]]:
        """Yield each one's id: of a gold name, only the commonest."""
        if any(self._is_compatible(label, other) for other in self.terms.distinct_labels):
            for other, overlap in self.near.listed(key):
                listed = (t for t in self._listed(other) if self._is_compatible(label, t.label))
                yield from ((term.id, overlap) for term in listed)
        for words, stems, overlap in self.near.variants(key) if self.gold else ():
            counts = self.gold.with_stems(stems)
            names = [name for name in counts if self._is_compatible(label, name.label)]
            votes = _votes(names, counts)
            for name in names:
                if name.id and votes[name.id] == max(votes.values()):
                    is_same = name.words_sum == checksum(unordered_key(words))
                    yield name.id, overlap._replace(is_same_words=is_same)

    def add_names(self, docs: Iterable[GoldDoc]) -> Counter[Term]:
        """Add the names that have an id in any of the Docs, and RETURN them. They replace the
        ids that the same names had before, and no others."""
        names: Counter[Term] = Counter()
        for doc in docs:
            names.update(_written(doc))
        linked = {(name_key(text), label) for text, label, kb_id in names if kb_id}
        names = Counter({t: n for t, n in names.items() if (name_key(t.text), t.label) in linked})
        for term in names:
            self.gold.forget(term.text, term.label)
        self.gold.add(names)
        rows = ((row, term.id) for term in names for row in self.terms.rows(name_key(term.text)))
        for listed, kb_id in {(self.terms.ids[row], kb_id) for row, kb_id in rows}:
            self.gold.note_choice(listed, kb_id)
        self._near_cache = {}
        return names

    def find_compatible_labels(self, mentions: Set[Term]) -> None:
        """By the concepts that they share: a `Modifier` may be a `Disease`, but no person gets
        a town's id. mentions: all of the gold's."""
        sizes, shared = Counter(term.label for term in mentions), Counter[tuple[str, str]]()
        with_ids = {term.label for term in mentions if term.id}
        for text, label, kb_id in mentions:
            listed = self._listed(name_key(text))
            others = {term.label for term in listed if term.id == kb_id or label not in with_ids}
            shared.update((label, other) for other in others | set(self.gold.labels_of(kb_id)))
        self.compatible |= {pair for pair, n in shared.items() if n >= _SAME_KIND * sizes[pair[0]]}

    def fit(self, docs: list[GoldDoc], added: Counter[Term]) -> None:
        """added: the names of these Docs that `add_names` took."""
        examples = (
            (candidates, kb_id)
            for candidates, kb_id in self._held_out(docs, added)
            # Annotators may have given no id just because a list would.
            if any(kb_id or "listed name" not in features for features in candidates.values())
        )
        self.weights = fit_weights(list(islice(examples, _MOST_EXAMPLES)), self.weights)
        self._near_cache = {}

    def _held_out(
        self, docs: list[GoldDoc], added: Counter[Term]
    ) -> Iterator[tuple[CandidateIds, str]]:
        """Yield the candidates that gold names get as new text, each with the right id.

        Each Doc is left out in turn, which shows how well an id holds from one Doc to the next.
        Once for each name, its uses in all other Docs are left out too.
        """
        by_key: dict[str, Counter[Term]] = defaultdict(Counter)
        for term, n in added.items():
            by_key[name_key(term.text)][term] = n
        for doc in random.Random(0).sample(docs, len(docs)):
            own, self._near_cache = _written(doc) & added, {}
            with self.gold.without(own):
                found = self._candidates(name for name, _ in doc)
                examples = {(name_key(n.text), n.label, kb_id): (n, kb_id) for n, kb_id in doc}
                results = [(found[name], kb_id) for name, kb_id in examples.values()]
                for name, kb_id in examples.values():
                    if elsewhere := by_key.pop(name_key(name.text), Counter()) - own:
                        self._near_cache = {}
                        with self.gold.without(elsewhere):
                            results.append((self._candidates([name])[name], kb_id))
            yield from results


def _votes(names: list[GoldName], counts: Mapping[GoldName, int]) -> Counter[str]:
    votes: Counter[str] = Counter()
    for name in names:
        votes[name.id] += counts[name]
    return votes


def _kind(kind: str, label: str) -> Features:
    return {kind: 1, f"{kind}: {label}": 1}


def _written(doc: Mapping[tuple[Name, str], int]) -> Counter[Term]:
    return Counter({Term(name.written, name.label, kb_id): n for (name, kb_id), n in doc.items()})

"""Near matches: names of which one has all the words of the other.

"Severe hemolytic anemia" is near "anemia, haemolytic". Two names that each have a word of their
own are never near, however alike they look: "factor VIII deficiency", "factor IX deficiency".
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations, permutations
from typing import NamedTuple

import numpy

from ...text.names import content_words, is_index, stem, unordered_key
from .term_list import TermList

_N_NEAREST = 20
_LEAST_SHARED = 0.2  # of the weight of a name's words
_MOST_WORDS = 12  # of a mention whose parts are looked up
_NEGATIONS = ("not", "no", "without")
# Two words are synonyms if they replace each other in the names of this many concepts,
_LEAST_CONCEPTS = 3
# and seldom make the name of another concept, as "dominant" and "recessive" do.
_MOST_CONTRASTS = 0.2
_SYNONYM_LIKENESS = 0.85
_LONGEST_PATTERN = 4  # words of the names that synonyms are learned from


class Overlap(NamedTuple):
    """How a mention's words meet those of a near name."""

    mention_share: float  # of its weight, that the name has too
    name_share: float
    left_over: tuple[str, ...]  # the stems that only one of the two has
    is_same_words: bool  # not only the same stems

    @property
    def nearness(self) -> tuple[float, bool]:
        return self.mention_share * self.name_share, self.is_same_words


class NearNames:
    """A term list's words: how rare each is, which are alike, and the terms that have them."""

    def __init__(self, terms: TermList, synonyms: dict[str, list[str]] | None = None) -> None:
        """synonyms: as they were found for this list before."""
        self._terms = terms
        if synonyms is not None:
            self.synonyms = synonyms

    @cached_property
    def synonyms(self) -> dict[str, list[str]]:
        """By stem. They are saved, as it takes a second for 100,000 terms to find them."""
        return _find_synonyms(self._terms)

    @cached_property
    def _index(self) -> "_WordIndex":
        terms = self._terms
        with_ids = (key for key, kb_id in zip(terms.keys, terms.ids, strict=True) if kb_id)
        return _WordIndex(list(dict.fromkeys(with_ids)))

    def _alike(self, word: str) -> dict[str, float]:
        """RETURNS the stems that count as this one, the likest first."""
        found = dict.fromkeys(self.synonyms.get(word, ()), _SYNONYM_LIKENESS) | {word: 1.0}
        for other in self._index.by_beginning.get(word[:4], ()):
            shorter, longer = sorted((word, other), key=len)
            if stem(longer) == shorter:  # as in a plural that adds to it: Infektion, Infektionen
                found[other] = 1.0
            elif _is_variant(shorter, longer):
                found[other] = 2 * len(shorter) / (len(shorter) + len(longer))
        return dict(sorted(found.items(), key=lambda pair: -pair[1]))

    def listed(self, key: str) -> list[tuple[str, Overlap]]:
        """RETURNS the keys of the nearest terms."""
        words = content_words(key)
        stems, found = list(map(stem, words)), []
        alike = {word: self._alike(word) for word in stems}
        for other, mention_share, name_share in self._index.containing_or_within(alike):
            their_words = content_words(other)
            theirs = list(map(stem, their_words))
            left_over = [word for word in alike if alike[word].keys().isdisjoint(theirs)]
            left_over += [word for word in theirs if all(word not in own for own in alike.values())]
            if _may_be_one_concept(stems, theirs, left_over):
                is_same = unordered_key(words) == unordered_key(their_words)
                found.append((other, Overlap(mention_share, name_share, (*left_over,), is_same)))
        return found

    def variants(self, key: str) -> Iterator[tuple[list[str], list[str], Overlap]]:
        """Yield the names that are within this one, to look up where names are only hashes.

        Each comes as its words, and as their stems, of which one may be replaced by one alike.
        """
        words = content_words(key)
        stems, weight = list(map(stem, words)), self._index.weight
        alike = {word: self._alike(word) for word in stems}
        for places in _parts(len(words)):
            kept = [stems[i] for i in places]
            left_over = tuple(word for i, word in enumerate(stems) if i not in places)
            if not _may_be_one_concept(stems, kept, left_over):
                continue
            share = sum(map(weight, kept)) / sum(map(weight, stems))
            yield [words[i] for i in places], kept, Overlap(share, 1.0, left_over, True)
            for i, word in enumerate(kept):
                for other, likeness in alike[word].items():
                    if other != word:
                        mean = (1 + likeness) / 2
                        replaced = [*kept[:i], other, *kept[i + 1 :]]
                        yield [], replaced, Overlap(share * mean, mean, left_over, False)


class _WordIndex:
    def __init__(self, keys: list[str]) -> None:
        self._keys = keys
        rows = defaultdict(list)
        for row, key in enumerate(keys):
            for word in dict.fromkeys(map(stem, content_words(key))):
                rows[word].append(row)
        self._rows = {word: numpy.array(own) for word, own in rows.items()}
        self._weights, self._sizes = numpy.zeros((2, len(keys)))  # of each key's stems
        self.by_beginning = defaultdict(list)
        for word, own in self._rows.items():
            self._weights[own] += self.weight(word)
            self._sizes[own] += 1
            if word.isalpha():
                self.by_beginning[word[:4]].append(word)

    def weight(self, word: str) -> float:
        """The inverse document frequency: rare words weigh most."""
        n_keys = len(self._rows[word]) if word in self._rows else 1
        return math.log(2 + len(self._keys) / n_keys)

    def containing_or_within(
        self, alike: dict[str, dict[str, float]]
    ) -> list[tuple[str, float, float]]:
        """alike: for each stem of a mention, those that count as it.

        RETURNS the nearest keys, with the shares of the mention and of the key that they cover.
        """
        tables = []
        for word, others in alike.items():
            if known := [other for other in others if other in self._rows]:
                rows = numpy.concatenate([self._rows[other] for other in known])
                values = [
                    (1, others[x] * self.weight(word), others[x] * self.weight(x)) for x in known
                ]
                repeated = numpy.repeat(values, [len(self._rows[other]) for other in known], axis=0)
                rows, likest = numpy.unique(rows, return_index=True)  # a word counts once in a key
                tables.append((rows, repeated[likest]))
        if not tables:
            return []
        all_rows, all_values = map(numpy.concatenate, zip(*tables, strict=True))
        rows, places = numpy.unique(all_rows, return_inverse=True)
        n_shared, in_mention, in_key = (numpy.bincount(places, column) for column in all_values.T)
        of_mention = in_mention / sum(map(self.weight, alike))
        of_key = (in_key / self._weights[rows]).clip(max=1)
        is_contained = n_shared >= numpy.minimum(self._sizes[rows], len(alike))
        nearness = is_contained * of_mention * of_key
        nearest = numpy.flatnonzero(nearness >= _LEAST_SHARED)
        nearest = nearest[numpy.argsort(-nearness[nearest], kind="stable")[:_N_NEAREST]]
        return [(self._keys[rows[i]], float(of_mention[i]), float(of_key[i])) for i in nearest]


def _is_variant(shorter: str, longer: str) -> bool:
    """Whether a stem only adds a short ending to the other, or a letter to a long one."""
    n_more = len(longer) - len(shorter)
    if longer.startswith(shorter):
        return len(shorter) >= 5 and n_more <= 3
    without_one = (longer[:i] + longer[i + 1 :] for i in range(len(longer)))
    return len(shorter) >= 7 and n_more == 1 and shorter in without_one


def _may_be_one_concept(ours: list[str], theirs: list[str], left_over: Sequence[str]) -> bool:
    """Not if only one is negated, or their indices disagree. "Type 2A" may be "type 2"."""
    if any(word in _NEGATIONS or word.startswith("non") for word in left_over):
        return False
    fewer, more = sorted((list(filter(is_index, own)) for own in (ours, theirs)), key=len)
    return fewer == [index for index in more if index in fewer]


def _parts(n_words: int) -> Iterator[Sequence[int]]:
    """Yield the places of each run of words, and of what is left around an inner one."""
    if n_words > _MOST_WORDS:
        yield range(n_words)
        return
    for start, end in combinations(range(n_words + 1), 2):
        yield range(start, end)
        if start > 0 and end < n_words:
            yield [*range(start), *range(end, n_words)]


def _find_synonyms(terms: TermList) -> dict[str, list[str]]:
    """From names that differ in one word: "kidney tumor" and "renal tumor" have one id."""
    # For each word, the other words of a name that has it, and that name's ids.
    contexts: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    fillers = defaultdict(set)  # by id and other words
    names = set()  # each an id and its stems
    for key, kb_id in zip(terms.keys, terms.ids, strict=True):
        stems = sorted(map(stem, content_words(key))) if kb_id else []
        names.add((kb_id, " ".join(stems)))
        for i, word in enumerate(stems if 1 < len(stems) <= _LONGEST_PATTERN else ()):
            if not is_index(word):
                others = " ".join(stems[:i] + stems[i + 1 :])
                contexts[word][others].add(kb_id)
                fillers[kb_id, others].add(word)
    # Not where the name does without either: "benign X" and "malignant X" may both be just "X".
    swaps = {
        (kb_id, pair)
        for (kb_id, others), own in fillers.items()
        if (kb_id, others) not in names
        for pair in permutations(own, 2)
    }
    synonyms = defaultdict(list)
    for (word, other), n_concepts in Counter(pair for _, pair in swaps).items():
        if n_concepts >= _LEAST_CONCEPTS:
            ours, theirs = contexts[word], contexts[other]
            n_contrasts = sum(ours[both].isdisjoint(theirs[both]) for both in ours.keys() & theirs)
            if n_contrasts <= _MOST_CONTRASTS * (n_concepts + n_contrasts):
                synonyms[word].append(other)
    return {word: sorted(synonyms[word]) for word in sorted(synonyms)}

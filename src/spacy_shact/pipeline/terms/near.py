"""Finding the names that are nearly a mention's, by soft TF-IDF (Cohen et al. 2003)."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy

_ALIKE = 75  # two words count as one from this percentage of shared letters
_SHORTEST_INEXACT = 5  # letters
_N_NEAREST = 20
_GREEK = {"alpha", "beta", "gamma", "delta", "kappa"}
_PENALTY = 0.1  # for a number or letter that only one of the two has


class NearNames:
    def __init__(self, keys: Sequence[str]) -> None:
        self._keys = keys
        rows = defaultdict(list)
        for row, key in enumerate(keys):
            for word in dict.fromkeys(key.split()):
                rows[word].append(row)
        self._rows = {word: numpy.array(own) for word, own in rows.items()}
        self._totals = numpy.zeros(len(keys))
        for word, own in self._rows.items():
            self._totals[own] += self._weight(word)
        self._by_initial = defaultdict(list)
        for word in rows:
            if _may_vary(word):
                self._by_initial[word[0]].append(word)

    def _weight(self, word: str) -> float:
        """Rare words weigh most."""
        return math.log(1 + len(self._keys) / len(self._rows.get(word, "1")))

    def _alike(self, word: str) -> list[tuple[str, float]]:
        from rapidfuzz import distance, fuzz, process  # only a pipeline that links needs it

        if not _may_vary(word):
            return [(word, 1.0)] if word in self._rows else []
        others = self._by_initial.get(word[0], [])
        found = process.extract(word, others, scorer=fuzz.ratio, score_cutoff=_ALIKE, limit=8)
        # Endings vary, and so does a letter: "anaemia". Prefixes tell opposites apart: "hypo-".
        return [
            (other, score / 100)
            for other, score, _ in found
            if other[:4] == word[:4] or distance.Indel.distance(word, other) == 1
        ]

    def nearest(self, key: str) -> list[tuple[str, float]]:
        """RETURNS keys with their similarity: 1 for the same words in any order."""
        words = list(dict.fromkeys(key.split()))
        rows, ours, theirs = [], [], []
        for word in words:
            if alike := self._alike(word):
                own = numpy.concatenate([self._rows[other] for other, _ in alike])
                sizes = [len(self._rows[other]) for other, _ in alike]
                own, best = numpy.unique(own, return_index=True)
                likeness = numpy.repeat([score for _, score in alike], sizes)[best]
                weights = numpy.repeat([self._weight(other) for other, _ in alike], sizes)[best]
                rows.append(own)
                ours.append(likeness * self._weight(word))
                theirs.append(likeness * weights)
        if not rows:
            return []
        touched, places = numpy.unique(numpy.concatenate(rows), return_inverse=True)
        # The share of the mention that each name covers, and the reverse.
        of_mention = numpy.bincount(places, numpy.concatenate(ours)) / sum(map(self._weight, words))
        of_name = numpy.bincount(places, numpy.concatenate(theirs)) / self._totals[touched]
        # A mention often says more than its concept's name, and seldom less.
        scores = of_mention**0.4 * of_name.clip(max=1) ** 0.6
        marks, found = _marks(key), []
        for place in numpy.argsort(-scores, kind="stable")[:_N_NEAREST].tolist():
            other = self._keys[touched[place]]
            other_marks = _marks(other)
            if marks <= other_marks or other_marks <= marks:  # "type 1" is never "type 2"
                found.append((other, scores[place] - _PENALTY * (marks != other_marks)))
        return found


def _may_vary(word: str) -> bool:
    return len(word) >= _SHORTEST_INEXACT and not word.isdigit()


def _marks(key: str) -> set[str]:
    """The numbers and letters that tell the members of a family apart."""
    return {w for w in key.split() if w.isdigit() or w in _GREEK or (len(w) == 1 and w < "\u0400")}

"""How much a term list's match raises a span's scores, as the gold shows it. None is lowered.

A match says "a mention is here" more surely than where it ends. So two rates are counted, for
each kind of match, label of the list and label of the gold:

    exact    [hemolytic anemia]           the match is a mention
    around   [chronic hemolytic anemia]   it is one, or starts or ends the smallest around it

Each term counts once, however often it occurs: the rates are for terms that the gold lacks.
The network never sees the list, so it cannot come to lean on it, nor learn its misses.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product
from statistics import fmean
from typing import NamedTuple

import numpy
from numpy import ndarray

from ...batching.arrays import Candidates
from .gold_names import hash_of
from .matches import INNER, PHRASE, TermMatch
from .occurrences import Occurrence, Occurrences

_LOWEST_RATE = 0.1  # a match that is right less often says nothing
_HIGHEST_BOOST = 5.0  # of a logit, so that the network can still refuse
_SAME_NAME_RATE = 0.5  # assumed, with the weight of one term, until the gold shows otherwise
_PRUNED_SCORE = 0.002  # what a span that the network has pruned is taken to score


class TermCounts(NamedTuple):
    """Of the terms that occur in the gold. One that is right half the time adds a half."""

    n_terms: float = 0
    n_exact: float = 0
    n_around: float = 0


class Boost(NamedTuple):
    """What is added to logits. Each is (n_labels,)."""

    exact: ndarray  # to those of the match
    around: ndarray  # to those of the likeliest span that it starts, ends or is


@dataclass
class Evidence:
    # By kind of match, the list's label and the gold's.
    tallies: dict[tuple[str, str, str], TermCounts] = field(default_factory=dict)
    densities: dict[str, float] = field(default_factory=dict)  # by label: its share of all words
    refuted: set[bytes] = field(default_factory=set)  # hashes of terms that are mostly unmarked
    strength: float = 1.0  # a factor of all boosts: 0 if the dev set shows that they do harm
    _boosts: dict[tuple, Boost] = field(default_factory=dict)

    def learn(self, seen: Occurrences) -> None:
        """Of an old and a new tally the larger stays, so a small corpus unlearns nothing."""
        self._boosts = {}
        self.densities |= {label: n / seen.n_words for label, n in seen.n_inside.items()}
        terms, labels = seen.representative(), set(seen.n_inside)
        sums: dict[tuple[str, str, str], ndarray] = defaultdict(lambda: numpy.zeros(3))
        for (term, own), label in product(terms.items(), sorted(labels)):
            if judged := [one for one in own if one.gold.looked_for(label)]:
                right = [one for one in judged if label in one.labels]
                n_exact = sum(one.is_exact for one in right)
                for listed in sorted(term.labels):
                    sums[term.kind, listed, label] += (
                        1,
                        n_exact / len(judged),
                        len(right) / len(judged),
                    )
        for cell, counts in sums.items():
            self.tallies[cell] = max(
                self.tallies.get(cell, TermCounts()), TermCounts(*counts.tolist())
            )
        self._refute(terms, labels)

    def _refute(self, terms: dict[TermMatch, list[Occurrence]], labels: set[str]) -> None:
        """Only gold that has the labels which a term stands for can speak against it."""
        is_marked = defaultdict(list)
        for term, own in terms.items():
            meant = self._labels_raised(term.kind, term.labels)
            if term.kind != INNER and meant <= labels:
                for one in own:
                    if all(map(one.gold.looked_for, meant)):
                        is_marked[hash_of(term.key)].append(bool(one.labels))
        self.refuted -= is_marked.keys()
        self.refuted |= {key for key, own in is_marked.items() if fmean(own) < 0.5}

    def summary(self, listed: str) -> tuple[int, float, list[str]]:
        """RETURNS of one of the list's labels: how many of its terms the gold has, how many of
        those mark a mention, and the gold's labels that they stand for."""
        by_kind: dict[str, dict[str, TermCounts]] = defaultdict(dict)
        for (kind, own, label), tally in self.tallies.items():
            if own == listed and kind != INNER:
                by_kind[kind][label] = tally
        n_terms, n_right, meant = 0, 0.0, set[str]()
        for kind, tallies in (by_kind or {PHRASE: {}}).items():
            labels = self._labels_raised(kind, frozenset([listed]))
            n_of_kind = max((tally.n_terms for tally in tallies.values()), default=0)
            n_terms += int(n_of_kind)
            n_right += min(n_of_kind, sum(tallies[x].n_around for x in labels & tallies.keys()))
            meant |= labels
        return n_terms, n_right, sorted(meant)

    def _labels_raised(self, kind: str, listed: frozenset[str]) -> set[str]:
        labels = tuple(self.densities)
        boosts = self._boost(kind, listed, labels).around if labels else ()
        return {label for label, boost in zip(labels, boosts, strict=True) if boost}

    def _boost(self, kind: str, listed: frozenset[str], labels: tuple[str, ...]) -> Boost:
        """listed: a term's labels in the list. labels: the model's."""
        if (key := (kind, listed, labels)) not in self._boosts:
            chance = numpy.array([self.densities.get(label, 0.0) for label in labels])
            rates = [self._rates(kind, own, labels) for own in listed]
            exact, around = numpy.max([[_boosts(r, chance) for r in own] for own in rates], axis=0)
            self._boosts[key] = Boost(exact, around * (kind != INNER))
        return self._boosts[key]

    def _rates(self, kind: str, listed: str, labels: tuple[str, ...]) -> ndarray:
        """RETURNS (2, n_labels): the exact rates, and those around.

        They are smoothed by one more term. That is wrong for all labels but the one of the same
        name, where it does as the list's other labels do for theirs.
        """
        others = [
            tally
            for (own_kind, own, label), tally in self.tallies.items()
            if own_kind == kind and own != listed and _is_same_name(own, label)
        ]
        n_terms, *n_right = numpy.sum([TermCounts(), *others], axis=0)
        usual = (numpy.array(n_right) + _SAME_NAME_RATE) / (n_terms + 1)
        smoothing = numpy.outer(usual, [_is_same_name(listed, label) for label in labels])
        tallies = numpy.array([self.tallies.get((kind, listed, x), TermCounts()) for x in labels]).T
        return (tallies[1:] + smoothing) / (tallies[0] + 1)

    def raise_scores(
        self, matches: list[TermMatch], found: Candidates, labels: tuple[str, ...], strength: float
    ) -> None:
        """Change the scores in place. found: all of the Doc's candidates, in reading order."""
        (starts, ends), scores = found.spans.T, found.scores
        by_end = numpy.argsort(ends, kind="stable")
        sorted_ends, starts = ends[by_end], numpy.ascontiguousarray(starts)
        boosts = numpy.zeros_like(scores)
        for start, end, kind, key, listed in matches:
            boost = self._boost(kind, listed, labels)
            if not (boost.exact.any() or boost.around.any()) or hash_of(key) in self.refuted:
                continue
            ending = by_end[slice(*sorted_ends.searchsorted([end, end + 1]))]
            starting = numpy.arange(*starts.searchsorted([start, start + 1]))
            rows = numpy.append(ending[starts[ending] < start], starting[ends[starting] >= end])
            is_exact = ends[rows] - starts[rows] == end - start
            for row in rows[is_exact]:
                boosts[row] = numpy.maximum(boosts[row], boost.exact)
            likelihood = (scores[rows] * (boost.around > 0)).max(axis=1) + _PRUNED_SCORE * is_exact
            if likelihood.any():
                row = rows[likelihood.argmax()]
                boosts[row] = numpy.maximum(boosts[row], boost.around)
        cells = boosts.nonzero()
        before = scores[cells].clip(min=_PRUNED_SCORE)
        raised = before * numpy.exp(strength * boosts[cells])  # so are the odds
        scores[cells] = raised / (raised + (1 - before))
        found.pruned[cells[0]] = False


def _is_same_name(listed: str, label: str) -> bool:
    return listed.casefold() == label.casefold()


def _boosts(rates: ndarray, chance: ndarray) -> ndarray:
    """RETURNS for each label the log odds ratio: of a match being a mention, against any word.

    rates, chance: how often a match has each label, and how often any word has.

    A match may stand for several labels, as a town's name does for LOC and ORG. It then shows
    that a mention is here, but not which. So the ratio is that of those labels together, and
    each gets less of it by how much rarer it is than the commonest.
    """
    is_meant = rates > chance + (1 - chance) * _LOWEST_RATE
    if not is_meant.any():
        return numpy.zeros(len(rates))
    together = _log_odds(rates[is_meant].sum()) - _log_odds(chance[is_meant].sum())
    rarity = numpy.log(rates[is_meant].max() / rates.clip(min=1e-9))
    return is_meant * (min(together, _HIGHEST_BOOST) - rarity).clip(min=0)


def _log_odds(share: float) -> float:
    share = min(max(share, _LOWEST_RATE), 0.99)
    return numpy.log(share / (1 - share))

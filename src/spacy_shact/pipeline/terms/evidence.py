"""What a match is worth, as the gold shows it.

A match says "a mention is here" more surely than where it ends. So two rates are counted, for
each kind of match, label of the list and label of the gold:

    exact    [hemolytic anemia]           the match is a mention
    around   [chronic hemolytic anemia]   it is one, or starts or ends the smallest around it

Each term counts once, however often it occurs: the rates are for terms that the gold lacks.
The network never sees the list, so it cannot come to lean on it, nor learn its misses.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from statistics import fmean
from typing import NamedTuple

import numpy

from .matches import INNER, PHRASE, Match
from .uses import Use, Uses

_LOWEST_RATE = 0.1  # a match that is right less often says nothing
_HIGHEST_SHIFT = 5.0  # of a logit, so that the network can still refuse
_SAME_NAME_RATE = 0.5  # assumed, with the weight of one term, until the gold shows otherwise


class Worth(NamedTuple):
    """Each is (n_labels,)."""

    exact: numpy.ndarray  # what is added to the logits of the match
    around: numpy.ndarray  # and to those of the likeliest span that it starts, ends or is


@dataclass
class Evidence:
    # By kind, list's label and gold label: the terms judged, those exact, and those around.
    tallies: dict[tuple[str, str, str], list[float]] = field(default_factory=dict)
    densities: dict[str, float] = field(default_factory=dict)  # by label: its share of all words
    refuted: set[str] = field(default_factory=set)  # keys that the gold mostly leaves unmarked
    strength: float = 1.0  # from 0 to 1: lowered if the dev set shows that the list does harm

    def learn(self, seen: Uses) -> None:
        """Of an old and a new count the larger stays, so a small corpus unlearns nothing."""
        self.densities |= {label: n / seen.n_words for label, n in seen.n_inside.items()}
        uses, labels = seen.telling(), set(seen.n_inside)
        tallies: dict[tuple[str, str, str], numpy.ndarray] = defaultdict(lambda: numpy.zeros(3))
        for (match, own), label in product(uses.items(), sorted(labels)):
            if judged := [use for use in own if use.gold.looked_for(label)]:
                right = [use for use in judged if label in use.around]
                counts = numpy.array([len(judged), sum(use.is_exact for use in right), len(right)])
                for listed in sorted(match.labels):
                    tallies[match.kind, listed, label] += counts / len(judged)
        for cell, tally in tallies.items():
            self.tallies[cell] = max(self.tallies.get(cell, []), tally.tolist())
        self._refute(uses, labels)

    def _refute(self, uses: dict[Match, list[Use]], labels: set[str]) -> None:
        """Only gold that has the labels which a term stands for can speak against it."""
        marked, meant_by = defaultdict(list), cache(self._meant)
        for match, own in uses.items():
            meant = {label for listed in match.labels for label in meant_by(match.kind, listed)}
            if match.kind != INNER and meant <= labels:
                for use in own:
                    if all(map(use.gold.looked_for, meant)):
                        marked[match.key].append(bool(use.around))
        self.refuted -= marked.keys()
        self.refuted |= {key for key, own in marked.items() if fmean(own) < 0.5}

    def summary(self, listed: str) -> tuple[int, float, list[str]]:
        """RETURNS of one of the list's labels: the terms that the gold has, how many of those
        mark a mention, and the labels that they stand for."""
        n_terms, n_right, meant = 0, 0.0, set[str]()
        cells = [(k, label, t) for (k, own, label), t in self.tallies.items() if own == listed]
        for kind in {kind for kind, _, _ in cells if kind != INNER} or {PHRASE}:
            meant.update(labels := self._meant(kind, listed))
            n_terms += int(n := max((t[0] for k, _, t in cells if k == kind), default=0))
            n_right += min(n, sum(t[2] for k, label, t in cells if k == kind and label in labels))
        return n_terms, n_right, sorted(meant)

    def _meant(self, kind: str, listed: str) -> list[str]:
        labels = tuple(self.densities)
        shifts = self.worth(kind, listed, labels).around if labels else ()
        return [label for label, shift in zip(labels, shifts, strict=True) if shift]

    def worth(self, kind: str, listed: str, labels: tuple[str, ...]) -> Worth:
        """listed: the list's label. labels: the model's."""
        none = [0.0, 0.0, 0.0]
        tallies = numpy.array([self.tallies.get((kind, listed, label), none) for label in labels])
        # A label of the list that the gold seldom meets is judged by the list's other labels.
        alike = [
            t for (k, a, b), t in self.tallies.items() if k == kind and a != listed and _same(a, b)
        ]
        n_terms, *n_right = numpy.sum([none, *alike], axis=0)
        prior = (numpy.array(n_right) + _SAME_NAME_RATE) / (n_terms + 1)
        is_same = numpy.array([_same(listed, label) for label in labels])
        exact, around = ((tallies[:, 1:] + is_same[:, None] * prior) / (tallies[:, :1] + 1)).T
        chance = numpy.array([self.densities.get(label, 0.0) for label in labels])
        return Worth(_shifts(exact, chance), _shifts(around, chance) * (kind != INNER))


def _same(listed: str, label: str) -> bool:
    return listed.casefold() == label.casefold()


def _shifts(rates: numpy.ndarray, chance: numpy.ndarray) -> numpy.ndarray:
    """The log odds of a match against those of any word, for the labels that it stands for.

    These share one shift, less for the rarer ones: which of them it is, the network knows best.
    """
    is_meant = rates > chance + (1 - chance) * _LOWEST_RATE
    if not is_meant.any():
        return numpy.zeros(len(rates))
    shares = numpy.array([rates[is_meant].sum(), chance[is_meant].sum()]).clip(_LOWEST_RATE, 0.99)
    of_match, of_any = numpy.log(shares / (1 - shares))
    rarity = numpy.log(rates.clip(min=1e-9) / rates[is_meant].max())
    return is_meant * (min(of_match - of_any, _HIGHEST_SHIFT) + rarity).clip(min=0)

"""What SHACT's classifier is trained towards, and from when."""

from dataclasses import dataclass, replace

import numpy
from numpy import ndarray

from ...batching.arrays import TargetArrays
from ...batching.layout import Rows
from ...batching.targets import look_up, sure

_SHIFTS = [[-1, 0], [1, 0], [0, -1], [0, 1]]
_MISS = 1.4
_RARITY_POWER, _MAX_RARITY = 0.25, 3


@dataclass(frozen=True)
class Schedule:
    """The `schedule` block of a config."""

    warmup_steps: int  # updates in which only the projection learns
    redraw_negatives: bool  # from the current tree, or else from the tree after warm-up
    smoothing: float  # the share of a gold span's target that moves to spans one word off
    emphasis: bool  # whether to use `ClassWeights`


def spread_truth(spans: ndarray, gold: TargetArrays, segments: Rows) -> ndarray:
    """Boundary smoothing (Zhu and Li 2022), which makes scores truer as probabilities.

    spans (n_spans, 2), distinct.
    RETURNS (n_spans, n_labels): a quarter where the span is one word off the gold of that label.
    """
    gold = sure(gold)
    near = gold.spans[:, None] + _SHIFTS  # (n_gold, n_shifts, 2)
    segment = segments.row[gold.spans[:, :1]]
    first, starts, ends = segments.offsets[segment], near[..., 0], near[..., 1]
    fits = (first <= starts) & (starts < ends) & (ends <= first + segments.lengths[segment])
    owner = fits.nonzero()[0]
    misses = replace(gold, spans=near[fits], labels=gold.labels[owner], scores=gold.scores[owner])
    return look_up(spans, misses, segments)[0] / len(_SHIFTS)


class ClassWeights:
    """How much a missed gold span costs, beside a false one.

    Plain cross-entropy errs towards missing spans, and most of all those with a rare label: on
    LitBank, by two points of macro F1. Long spans get no extra weight, as those that it would
    find have a precision below 30%.
    """

    def __init__(self) -> None:
        self.label_counts = numpy.zeros(0, "f")  # of the gold in all updates so far

    def update(self, truth: ndarray) -> ndarray:
        """Count truth (n_spans, n_labels) in. RETURNS (n_labels,)."""
        n_new = truth.shape[1] - len(self.label_counts)
        self.label_counts = numpy.pad(self.label_counts, (0, n_new)) + truth.sum(axis=0)
        counts = self.label_counts + 1
        typical = (counts**2).sum() / counts.sum()  # the count of an average span's label
        return _MISS * ((typical / counts) ** _RARITY_POWER).clip(1, _MAX_RARITY)

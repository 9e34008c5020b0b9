"""What to learn from a teacher that misses mentions, invents some and confuses labels.

The targets are those of expectation maximisation: the student's own scores are the prior, and the
teacher's label is evidence, of the strength below. So what the student has learned from the many
right labels outweighs a wrong one, and what it has no opinion on, it takes from the teacher.
"""

import numpy
from numpy import ndarray

from ...batching.arrays import TargetArrays
from ...batching.layout import Rows
from ...batching.targets import sure
from ...constants import SURE

FIRST_UPDATE = 30  # before it, the student has no opinion on a teacher's labels
# How likely these are, beside a mention that the teacher labels rightly.
_MISSED, _CONFUSED, _INVENTED = 0.5, 0.5, 0.05
_UNMARKED_WEIGHT = 0.3  # of a span none of whose words the teacher has marked
_HIGHEST_TARGET = 0.9


def doubt_unmarked(
    spans: ndarray, scores: ndarray, gold: TargetArrays, segments: Rows
) -> tuple[ndarray, ndarray, float]:
    """spans (n_spans, 2). scores (n_spans, n_labels): the student's.

    RETURNS the rows of the spans that the teacher may have missed, their targets and their weight.
    """
    edges = numpy.zeros(len(segments.row) + 1, int)
    marked = sure(gold).spans
    numpy.add.at(edges, marked[:, 0], 1)
    numpy.add.at(edges, marked[:, 1], -1)
    n_marked_before = numpy.append(0, edges.cumsum() > 0).cumsum()  # by word
    is_unmarked = n_marked_before[spans[:, 0]] == n_marked_before[spans[:, 1]]
    rows = numpy.flatnonzero(is_unmarked & gold.is_noisy[segments.row[spans[:, 0]]])
    return rows, _posterior(scores[rows], _MISSED, 1), _UNMARKED_WEIGHT


def doubt_marked(
    spans: ndarray, scores: ndarray, truth: ndarray, gold: TargetArrays, segments: Rows
) -> tuple[ndarray, ndarray]:
    """truth (n_spans, n_labels): the teacher's.

    RETURNS the rows of the spans that the teacher has given one label, and their targets.
    """
    is_given = truth >= SURE
    rows = numpy.flatnonzero((is_given.sum(axis=1) == 1) & gold.is_noisy[segments.row[spans[:, 0]]])
    likelihood = numpy.where(is_given[rows], 1, _CONFUSED / max(truth.shape[1] - 1, 1))
    return rows, _HIGHEST_TARGET * _posterior(scores[rows], likelihood, _INVENTED)


def _posterior(scores: ndarray, if_label: ndarray | float, if_none: float) -> ndarray:
    """if_label, if_none: how likely the teacher's answer is, if the span has each label or none."""
    joint, none = scores * if_label, (1 - scores.sum(axis=1, keepdims=True)).clip(min=0)
    return joint / (joint.sum(axis=1, keepdims=True) + none * if_none).clip(min=1e-9)

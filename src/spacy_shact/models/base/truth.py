"""Looking spans up in a batch's gold, on the host."""

from dataclasses import replace

import numpy
from numpy import ndarray

from ...batching.arrays import TargetArrays
from ...batching.layout import Rows
from ...constants import SURE


def sure(gold: TargetArrays) -> TargetArrays:
    """RETURNS the gold without a teacher's near misses."""
    rows = gold.scores >= SURE
    return replace(gold, spans=gold.spans[rows], labels=gold.labels[rows], scores=gold.scores[rows])


def distinct(spans: ndarray) -> ndarray:
    """spans (n_spans, 2) -> the distinct ones, by start and then end."""
    return spans[numpy.unique(_keys(spans), return_index=True)[1]]


def look_up(spans: ndarray, gold: TargetArrays, segments: Rows) -> tuple[ndarray, ndarray]:
    """spans (n_spans, 2), distinct.

    RETURNS (n_spans, n_labels) twice: its target where the span has the label, and True where
        the gold says either way.
    """
    known = gold.annotated[segments.row[spans[:, 0]]]
    truth = numpy.zeros(known.shape, numpy.float32)
    keys, gold_keys = _keys(spans), _keys(gold.spans)
    order = keys.argsort()
    rows = order[keys.searchsorted(gold_keys, sorter=order).clip(max=len(keys) - 1)]
    found = keys[rows] == gold_keys
    truth[rows[found], gold.labels[found]] = gold.scores[found]
    n_unknown = numpy.append(0, gold.unknown.cumsum())[spans]
    return truth, known & (n_unknown[:, :1] == n_unknown[:, 1:])


def _keys(spans: ndarray) -> ndarray:
    return spans[:, 0] << 32 | spans[:, 1]

"""A batch's gold as arrays, and looking candidates up in it."""

from dataclasses import replace
from itertools import pairwise

import numpy
from numpy import ndarray

from ..constants import MAX_FRAGMENTS, SURE
from ..spans.discontinuous import is_within_reach
from .arrays import TargetArrays
from .collate import segment_lengths, word_shifts
from .layout import Rows
from .mention_arrays import GoldMention, make_detail_targets
from .protocol import Traits
from .schema import Schema
from .windows import Window


def make_targets(windows: list[Window], schema: Schema, traits: Traits) -> TargetArrays:
    """Gold that is out of reach is left out; `initialize` has counted it."""
    spans, scores, paths, annotated, known, unknown, is_noisy = [], [], [], [], [], [], []
    described: list[GoldMention] = []
    for window, shift in zip(windows, word_shifts(windows), strict=True):
        gold = window.doc.gold
        assert gold is not None
        unknown.append(gold.unknown[window.words])
        for first, last in pairwise(window.boundaries):
            annotated.append([gold.looked_for(label) for label in schema.labels])
            known.append(gold.knows_discontinuous)
            is_noisy.append(gold.is_noisy)
            described += [GoldMention(key, shift, gold) for key in gold.within(first, last)]
            for mention, score in gold.targets_within(first, last).items():
                if mention.label not in schema.label_ids:
                    continue  # a teacher's near miss, with a label that it never gave
                row = [schema.label_ids[mention.label], *mention.moved(shift).cuts]
                if mention.is_continuous:
                    spans.append(row)
                    scores.append(score)
                elif is_within_reach(mention.cuts, window.boundaries):
                    paths.append(row + [-1] * (1 + 2 * MAX_FRAGMENTS - len(row)))
    span_table = numpy.array(spans, dtype=numpy.int64).reshape(-1, 3)
    path_table = numpy.array(paths, dtype=numpy.int64).reshape(-1, 1 + 2 * MAX_FRAGMENTS)
    targets = TargetArrays(
        spans=span_table[:, 1:],
        labels=span_table[:, 0],
        scores=numpy.array(scores, dtype=numpy.float32),
        annotated=numpy.array(annotated),
        unknown=numpy.concatenate(unknown),
        is_noisy=numpy.array(is_noisy),
        discontinuous_cuts=path_table[:, 1:],
        discontinuous_labels=path_table[:, 0],
        knows_discontinuous=numpy.array(known),
    )
    if traits.has_details and described:
        targets.details = make_detail_targets(described, segment_lengths(windows), schema)
    return targets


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
    n_unknown_before = numpy.append(0, gold.unknown.cumsum())  # by word
    holds_unknown = n_unknown_before[spans[:, 0]] < n_unknown_before[spans[:, 1]]
    return truth, known & ~holds_unknown[:, None]


def _keys(spans: ndarray) -> ndarray:
    """One number for each span, which sorts by start and then end."""
    return spans[:, 0] << 32 | spans[:, 1]

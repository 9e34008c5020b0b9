"""Mentions and their pairs as arrays, for the model to find attributes and relations.

All index arithmetic is here, so the network only looks words up. A mention is read at

    ... no evidence of [ breast cancer ] was found ...
       N_BEFORE words    N_OWN words     N_AFTER words

and a pair also at the words between the two. Of more words than places, those at both ends count.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy
from numpy import ndarray

from ..spans.annotation import Annotation
from ..spans.discontinuous import MentionKey, pairs
from .arrays import DetailTargets, MentionArrays
from .layout import Rows
from .schema import Schema

N_BEFORE, N_OWN, N_AFTER, N_BETWEEN = 16, 6, 10, 16
N_LAYOUTS, N_BINS = 4, 32  # features of a pair's position, and the values that each can take
_N_DISTANCE_BINS, _MOST_COUNTED = 11, 7


def make_mention_arrays(
    mentions: Sequence[MentionKey], segment_lengths: ndarray, schema: Schema
) -> MentionArrays:
    """mentions: in a batch's words, sorted, each within one segment."""
    labels = numpy.array([schema.label_ids[m.label] for m in mentions], dtype=numpy.int64)
    spans = numpy.array([(m.start, m.end) for m in mentions], numpy.int64).reshape(-1, 2)
    starts, ends = spans.T
    bounds = numpy.concatenate([[0], segment_lengths.cumsum()])
    segments = bounds.searchsorted(starts, side="right") - 1

    before = starts[:, None] + numpy.arange(-N_BEFORE, 0)
    own = numpy.array([_own_words(m) for m in mentions], dtype=numpy.int64).reshape(-1, N_OWN)
    after = ends[:, None] + numpy.arange(N_AFTER)
    words = _within(numpy.hstack([before, own, after]), bounds[segments], bounds[segments + 1])

    heads, tails = _pairs_in_segments(segments)
    is_allowed = (heads != tails) & schema.allows_relation[labels[heads], labels[tails]].any(axis=1)
    heads, tails = heads[is_allowed], tails[is_allowed]
    # The words between run from `left` to `right`. If the two overlap, `right` comes first.
    left = numpy.minimum(ends[heads], ends[tails])
    right = numpy.maximum(starts[heads], starts[tails])
    steps = numpy.arange(N_BETWEEN // 2)
    from_both_ends = numpy.hstack([left[:, None] + steps, right[:, None] - 1 - steps])
    between = _within(from_both_ends, left, right)

    # Of the mentions between: how many there are, with the head's label, and with the tail's.
    passed, rows = _count_starts(starts, labels, left, right), numpy.arange(len(heads))
    counts = [passed.sum(axis=1), passed[rows, labels[heads]], passed[rows, labels[tails]]]
    is_forward = starts[heads] < starts[tails]
    layouts = [
        _position_bins(spans[heads], spans[tails], right - left),
        *(2 * count.clip(max=_MOST_COUNTED) + is_forward for count in counts),
    ]
    pair_rows = numpy.stack([heads, tails], axis=1)
    return MentionArrays(labels, words, pair_rows, between, numpy.stack(layouts, axis=1))


def _within(words: ndarray, starts: ndarray, ends: ndarray) -> ndarray:
    """words (n_rows, n_places). RETURNS them with -1 for those outside their row's range."""
    return numpy.where((starts[:, None] <= words) & (words < ends[:, None]), words, -1)


def _count_starts(starts: ndarray, labels: ndarray, left: ndarray, right: ndarray) -> ndarray:
    """RETURNS (n_pairs, n_labels): how many mentions start from `left` on, and before `right`.

    starts, labels (n_mentions,), by start.
    """
    is_label = labels[:, None] == numpy.arange(labels.max(initial=0) + 1)
    n_before = numpy.pad(is_label.cumsum(axis=0), [(1, 0), (0, 0)])  # by row of the mentions
    return (n_before[starts.searchsorted(right)] - n_before[starts.searchsorted(left)]).clip(min=0)


def _position_bins(heads: ndarray, tails: ndarray, n_between: ndarray) -> ndarray:
    """One number for how the two mentions of a pair lie.

        0 to 21    apart: 11 distances on a log scale, times 2 directions
        22 to 30   overlapping: the tail starts earlier, level or later, times the same for its end

    heads, tails (n_pairs, 2): spans. n_between (n_pairs,): words; negative for an overlap.
    """
    distance = (2 * numpy.log2(n_between.clip(min=0) + 1)).astype(numpy.int64)
    is_forward = heads[:, 0] < tails[:, 0]
    apart = 2 * distance.clip(max=_N_DISTANCE_BINS - 1) + is_forward
    start_order, end_order = (numpy.sign(tails - heads) + 1).T  # 0, 1 or 2
    overlapping = 2 * _N_DISTANCE_BINS + 3 * start_order + end_order
    return numpy.where(n_between < 0, overlapping, apart)


def _own_words(mention: MentionKey) -> list[int]:
    """The first word comes first and the last comes last, however few there are."""
    words = [word for start, end in pairs(mention.cuts) for word in range(start, end)]
    half = N_OWN // 2
    return [*words[:half], *[-1] * (N_OWN - 2 * len(words[:half])), *words[-half:]]


def _pairs_in_segments(segments: ndarray) -> tuple[ndarray, ndarray]:
    """segments (n_mentions,), ascending. RETURNS every ordered pair of rows with equal ones."""
    first_in_segment = segments.searchsorted(segments)
    n_in_segment = segments.searchsorted(segments, side="right") - first_in_segment
    grid = Rows.of(n_in_segment)  # a row for each head, and a column for each tail
    return grid.row, first_in_segment[grid.row] + grid.column


class GoldMention(NamedTuple):
    key: MentionKey  # in the words of its Doc
    shift: int  # from those to the batch's
    gold: Annotation  # of its Doc


def make_detail_targets(
    mentions: Sequence[GoldMention], segment_lengths: ndarray, schema: Schema
) -> DetailTargets:
    arrays = make_mention_arrays([m.key.moved(m.shift) for m in mentions], segment_lengths, schema)
    attributes = numpy.where(schema.allows_attribute[arrays.labels], 0, -1)
    for row, (key, _, gold) in enumerate(mentions):
        if gold.attributes is None:
            attributes[row] = -1
        for value in (gold.attributes or {}).get(key, {}).items():
            attributes[row, schema.attribute_values[value]] = 1

    head_labels, tail_labels = arrays.labels[arrays.pairs].T
    relations = numpy.where(schema.allows_relation[head_labels, tail_labels], 0, -1)
    is_unannotated = numpy.array([m.gold.relations is None for m in mentions], dtype=bool)
    relations[is_unannotated[arrays.pairs[:, 0]]] = -1
    pair_rows = {  # by Doc, head and tail
        (id(mentions[head].gold), mentions[head].key, mentions[tail].key): row
        for row, (head, tail) in enumerate(arrays.pairs.tolist())
    }
    for doc_id, gold in {id(m.gold): m.gold for m in mentions}.items():
        for head, tail, label in gold.relations or []:
            if (doc_id, head, tail) in pair_rows:
                relations[pair_rows[doc_id, head, tail], schema.relation_labels[label]] = 1
    return DetailTargets(arrays, attributes, relations, schema.attribute_names)

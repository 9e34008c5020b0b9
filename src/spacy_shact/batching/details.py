"""Mentions and their pairs as arrays, for the model to find attributes and relations.

All index arithmetic is here, so the network only looks words up. A mention is read at

    ... no evidence of [ breast cancer ] was found ...
       N_BEFORE words    N_OWN words     N_AFTER words

and a pair also at the words between the two. Of more words than places, those at both ends count.
"""

from collections.abc import Sequence

import numpy

from ..spans.annotation import Annotation
from ..spans.discontinuous import MentionKey, pairs
from .arrays import DetailTargets, MentionArrays
from .schema import Schema

N_BEFORE, N_OWN, N_AFTER, N_BETWEEN = 16, 6, 10, 16
N_LAYOUTS, N_BINS = 4, 32


def make_mention_arrays(
    mentions: Sequence[MentionKey], segment_lengths: numpy.ndarray, schema: Schema
) -> MentionArrays:
    """mentions: in a batch's words, sorted, each within one segment."""
    labels = numpy.array([schema.label_ids[m.label] for m in mentions], dtype=numpy.int64)
    starts, ends = numpy.array([(m.start, m.end) for m in mentions], numpy.int64).reshape(-1, 2).T
    bounds = numpy.concatenate([[0], segment_lengths.cumsum()])
    segments = bounds.searchsorted(starts, side="right") - 1
    before = starts[:, None] + numpy.arange(-N_BEFORE, 0)
    after = ends[:, None] + numpy.arange(N_AFTER)
    own = numpy.array([_own_words(m) for m in mentions], dtype=numpy.int64).reshape(-1, N_OWN)
    words = numpy.concatenate([before, own, after], axis=1)
    words[(words < bounds[segments, None]) | (words >= bounds[segments + 1, None])] = -1

    heads, tails = _pairs_in_segments(segments)
    is_allowed = (heads != tails) & schema.allows_relation[labels[heads], labels[tails]].any(axis=1)
    heads, tails = heads[is_allowed], tails[is_allowed]
    # The words between run from `left` to `right`. There are none if the two overlap.
    left, right = (
        numpy.minimum(ends[heads], ends[tails]),
        numpy.maximum(starts[heads], starts[tails]),
    )
    steps = numpy.arange(N_BETWEEN // 2)
    between = numpy.concatenate([left[:, None] + steps, right[:, None] - 1 - steps], axis=1)
    between[(between < left[:, None]) | (between >= right[:, None])] = -1

    n_before = numpy.zeros((bounds[-1] + 1, len(schema.labels)), dtype=numpy.int64)
    numpy.add.at(n_before, (starts + 1, labels), 1)
    n_before = n_before.cumsum(axis=0)  # by word and label: the mentions that start before it
    passed, rows = (n_before[right] - n_before[left]).clip(min=0), numpy.arange(len(heads))
    sides = [numpy.sign(cuts[tails] - cuts[heads]) + 1 for cuts in (starts, ends)]
    apart = (2 * numpy.log2((right - left).clip(min=0) + 1)).astype(numpy.int64).clip(max=10)
    counts = [passed.sum(axis=1), passed[rows, labels[heads]], passed[rows, labels[tails]]]
    is_forward = starts[heads] < starts[tails]
    layouts = [
        numpy.where(right < left, 22 + 3 * sides[0] + sides[1], 2 * apart + is_forward),
        *(2 * count.clip(max=7) + is_forward for count in counts),
    ]
    return MentionArrays(
        labels, words, numpy.stack([heads, tails], axis=1), between, numpy.stack(layouts, axis=1)
    )


def _own_words(mention: MentionKey) -> list[int]:
    """The first word comes first and the last comes last, however few there are."""
    words = [word for start, end in pairs(mention.cuts) for word in range(start, end)]
    half = N_OWN // 2
    return [*words[:half], *[-1] * (N_OWN - 2 * len(words[:half])), *words[-half:]]


def _pairs_in_segments(segments: numpy.ndarray) -> tuple[numpy.ndarray, numpy.ndarray]:
    """segments (n_mentions,), ascending. RETURNS every ordered pair of rows with equal ones."""
    firsts = segments.searchsorted(segments)
    sizes = segments.searchsorted(segments, side="right") - firsts
    heads = numpy.arange(len(segments)).repeat(sizes)
    return heads, firsts[heads] + numpy.arange(len(heads)) - (sizes.cumsum() - sizes)[heads]


def make_detail_targets(
    parts: Sequence[tuple[MentionKey, int, Annotation]],
    segment_lengths: numpy.ndarray,
    schema: Schema,
) -> DetailTargets:
    """parts: each gold mention, the shift from its Doc's words to the batch's, and that gold."""
    arrays = make_mention_arrays([m.moved(shift) for m, shift, _ in parts], segment_lengths, schema)
    attributes = numpy.where(schema.allows_attribute[arrays.labels], 0, -1)
    for row, (mention, _, gold) in enumerate(parts):
        if gold.attributes is None:
            attributes[row] = -1
        for value in (gold.attributes or {}).get(mention, {}).items():
            attributes[row, schema.attribute_values[value]] = 1
    head_labels, tail_labels = arrays.labels[arrays.pairs].T
    relations = numpy.where(schema.allows_relation[head_labels, tail_labels], 0, -1)
    is_silent = numpy.array([gold.relations is None for _, _, gold in parts], dtype=bool)
    relations[is_silent[arrays.pairs[:, 0]]] = -1
    rows = {(id(gold), mention): row for row, (mention, _, gold) in enumerate(parts)}
    pair_rows = {(head, tail): row for row, (head, tail) in enumerate(arrays.pairs.tolist())}
    for number, gold in {id(gold): gold for _, _, gold in parts}.items():
        for head, tail, label in gold.relations or []:
            pair = rows.get((number, head)), rows.get((number, tail))
            if pair in pair_rows:
                relations[pair_rows[pair], schema.relation_labels[label]] = 1  # type: ignore[index]
    return DetailTargets(arrays, attributes, relations, schema.attribute_names)

"""Spans that are one word off a gold span: the negatives that are hardest to tell from it."""

from dataclasses import replace

from .batch import Batch, Targets

_SHIFTS = [[-1, 0], [1, 0], [0, -1], [0, 1]]
N_NEAR_MISSES = len(_SHIFTS)


def near_misses(batch: Batch) -> Targets:
    """RETURNS those that lie in their gold span's segment, each with that span's label."""
    gold = batch.targets
    assert gold is not None
    spans = gold.spans[:, None] + gold.spans.new_tensor(_SHIFTS)  # (n_gold, n_shifts, 2)
    segment = batch.segments.row[gold.spans[:, :1]]
    first = batch.segments.offsets[segment]
    starts, ends = spans.unbind(-1)
    fits = (first <= starts) & (starts < ends) & (ends <= first + batch.segments.lengths[segment])
    owner, shift = fits.nonzero().T
    return replace(gold, spans=spans[owner, shift], labels=gold.labels[owner])

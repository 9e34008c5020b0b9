"""Boundary smoothing (Zhu and Li 2022): a span that is one word off the gold is nearly right."""

from dataclasses import replace

from torch import Tensor

from ..base.batch import Batch

_SHIFTS = [[-1, 0], [1, 0], [0, -1], [0, 1]]


def spread_truth(batch: Batch, spans: Tensor) -> Tensor:
    """The targets of distinct spans (n_spans, 2), if all of the gold's moved one word off.

    RETURNS (n_spans, n_labels): a quarter where the span is a near miss with that label.
    """
    assert batch.targets is not None
    gold = batch.targets.sure()
    near = gold.spans[:, None] + gold.spans.new_tensor(_SHIFTS)  # (n_gold, n_shifts, 2)
    segment = batch.segments.row[gold.spans[:, :1]]
    first = batch.segments.offsets[segment]
    starts, ends = near.unbind(-1)
    fits = (first <= starts) & (starts < ends) & (ends <= first + batch.segments.lengths[segment])
    owner, shift = fits.nonzero().T
    misses = replace(
        gold, spans=near[owner, shift], labels=gold.labels[owner], scores=gold.scores[owner]
    )
    return batch.truth(spans, misses)[0] / len(_SHIFTS)

"""Losses that pull gold spans into the tree.

Both take gold (n_gold, 3): segment, start and end in words, end exclusive; and
lengths (n_segments,) in words. Both return the sum over the gold spans.
"""

import torch
from torch import Tensor
from torch.nn.functional import softplus

# Stands for minus infinity where a whole row can be masked: exp() of it is zero,
# and unlike infinity it leaves the gradient finite.
_NEVER = -1e4


def rank_loss(gaps: Tensor, lengths: Tensor, gold: Tensor, *, sharpness: float) -> Tensor:
    """Ask every gap inside a span to be narrower than both gaps at its edges.

    A span is in the gap tree exactly when that holds. The loss of one span is
    log(1 + sum of exp(sharpness * (inner - edge))) over all such pairs; a
    segment's ends are infinite gaps and add nothing.

    gaps (n_segments, n_gaps), with any finite padding.
    """
    segment, start, end = gold.T
    scaled = sharpness * gaps.index_select(0, segment)  # (n_gold, n_gaps)
    next_word = torch.arange(1, gaps.shape[1] + 1, device=gaps.device)
    start, end, length = start[:, None], end[:, None], lengths[segment, None]
    is_inner = (start < next_word) & (next_word < end)
    is_edge = ((next_word == start) | (next_word == end)) & (next_word < length)
    inner = scaled.masked_fill(~is_inner, _NEVER).logsumexp(dim=1)
    edge = (-scaled).masked_fill(~is_edge, _NEVER).logsumexp(dim=1)
    return softplus(inner + edge).sum()


def ratio_loss(distances: Tensor, lengths: Tensor, gold: Tensor) -> Tensor:
    """SHACT's loss: (largest distance inside + 1) / (smallest to outside + 1).

    A span that fills its segment has no outside and adds nothing.

    distances (n_segments, n_words, n_words), with any finite padding.
    """
    segment, start, end = gold.T
    word = torch.arange(distances.shape[1], device=distances.device)
    inside = (start[:, None] <= word) & (word < end[:, None])  # (n_gold, n_words)
    outside = ~inside & (word < lengths[segment, None])
    # One row per word of a gold span, so that memory is not cubic in the length.
    owner, member = inside.nonzero().T
    rows = distances.flatten(0, 1).index_select(0, segment[owner] * len(word) + member)
    largest = rows.masked_fill(~inside[owner], 0).amax(dim=1)
    smallest = rows.masked_fill(~outside[owner], 2).amin(dim=1)
    zeros = rows.new_zeros(len(gold))
    largest = zeros.scatter_reduce(0, owner, largest, "amax", include_self=False)
    smallest = zeros.scatter_reduce(0, owner, smallest, "amin", include_self=False)
    return ((largest + 1) / (smallest + 1) * outside.any(dim=1)).sum()

"""Binary trees over a padded batch of segments.

Gap `g` lies between words `g` and `g + 1`. Each merge closes one gap, so the
n - 1 inner nodes of a tree are stored in the order of the gaps that they close.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize


@dataclass
class Merges:
    """The inner nodes. Each tensor is (n_segments, n_gaps); padding is arbitrary.

    starts, ends: word offsets in the segment, end exclusive.
    distances: between the node's two children.
    """

    starts: Tensor
    ends: Tensor
    distances: Tensor


def neighbour_distances(vectors: Tensor) -> Tensor:
    """vectors (n_segments, n_words, width) -> cosine distances (n_segments, n_gaps)."""
    unit = normalize(vectors.float(), dim=-1)
    return 1 - (unit[:, :-1] * unit[:, 1:]).sum(dim=-1)


def pair_distances(vectors: Tensor) -> Tensor:
    """vectors (n_segments, n_words, width) -> (n_segments, n_words, n_words)."""
    unit = normalize(vectors.float(), dim=-1)
    with torch.autocast(unit.device.type, enabled=False):  # in 16 bits, many pairs would tie
        return 1 - unit @ unit.transpose(1, 2)


def gap_tree(gaps: Tensor, lengths: Tensor) -> Merges:
    """Merge neighbours, narrowest gap first; equal gaps merge from the left.

    This is the Cartesian tree of the gaps: the node that closes a gap reaches
    to the nearest gap on each side that closes later.

        words   a   b   c   d
        gaps      3   1   2        gap 2 stops at the 3 and at the end: [b c d]

    gaps (n_segments, n_gaps), with any padding; lengths (n_segments,) in words.
    One pass with no loop, quadratic in the length, which a window bounds.
    """
    n_gaps = gaps.shape[1]
    index = torch.arange(n_gaps, device=gaps.device, dtype=torch.int32)
    if n_gaps == 0:
        return Merges(gaps.long(), gaps.long(), gaps)
    # A NaN compares false with everything, and would give nodes that cross.
    widths = gaps.nan_to_num().masked_fill(index >= lengths[:, None] - 1, torch.inf)
    own, other = widths[:, :, None], widths[:, None, :]
    stops_left = (other > own) & (index < index[:, None])
    stops_right = (other >= own) & (index > index[:, None])
    starts = (stops_left * (index + 1)).amax(dim=-1)
    ends = n_gaps + 1 - (stops_right * (n_gaps - index)).amax(dim=-1)
    return Merges(starts.long(), ends.long(), gaps)


def linkage_tree(distances: Tensor, lengths: Tensor) -> Merges:
    """Single linkage between adjacent clusters, over all pairs of their words.

    distances (n_segments, n_words, n_words), with any padding; lengths
    (n_segments,). One step per merge, for all segments at once. A merge can be
    closer than an earlier one, because it makes new words adjacent.
    """
    n_segments, n_words, _ = distances.shape
    # A cluster's row and column are those of its first word.
    table = distances.detach().float().nan_to_num().clamp(max=1e30)
    rows = torch.arange(n_segments, device=table.device)
    words = torch.arange(n_words, device=table.device)
    first_word = words.repeat(n_segments, 1)
    is_padding = words[1:] >= lengths[:, None]
    order = torch.full_like(is_padding, -1, dtype=torch.float32)
    heights = torch.zeros_like(order)
    for step in range(n_words - 1):
        widths = table[rows[:, None], first_word[:, :-1], words[1:]]
        # Padding closes after every real gap, so no segment needs to stop early.
        widths = widths.masked_fill(is_padding, 2e30).masked_fill(order >= 0, torch.inf)
        gap = widths.argmin(dim=1)
        order.scatter_(1, gap[:, None], step)
        heights[rows, gap] = widths[rows, gap]
        left, right = first_word[rows, gap], gap + 1
        merged = torch.minimum(table[rows, left], table[rows, right])
        table[rows, left] = merged
        table[rows, :, left] = merged
        first_word = torch.where(first_word == right[:, None], left[:, None], first_word)
    nodes = gap_tree(order, lengths)
    return Merges(nodes.starts, nodes.ends, heights)


def list_nodes(
    merges: Merges, lengths: Tensor, cells: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """List the 2n - 1 nodes of every segment: all words first, then all merges.

    lengths (n_segments,): words per segment.
    cells (n_merges,): those of the flattened merges that are no padding. Finding them here
        waits for the device.
    RETURNS spans (n_nodes, 2), with the batch's words numbered in one run, and
        distances (n_nodes,), zero for a word.
    """
    if cells is None:
        gaps = torch.arange(merges.starts.shape[1], device=lengths.device)
        cells = (gaps < lengths[:, None] - 1).flatten().nonzero()[:, 0]
    offsets = (lengths.cumsum(0) - lengths)[:, None, None]
    inner = (torch.stack([merges.starts, merges.ends], dim=-1) + offsets).flatten(0, 1)
    words = torch.arange(cells.shape[0] + lengths.shape[0], device=lengths.device)
    spans = torch.cat([torch.stack([words, words + 1], dim=-1), inner.index_select(0, cells)])
    distances = merges.distances.detach().flatten().index_select(0, cells).float()
    return spans, torch.cat([distances.new_zeros(words.shape), distances.nan_to_num().clamp(min=0)])

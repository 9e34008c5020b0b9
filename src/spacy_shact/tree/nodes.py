"""The nodes of a batch of trees as one list of spans."""

import torch
from torch import Tensor

from .clustering import Merges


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

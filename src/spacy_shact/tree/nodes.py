"""The nodes of a batch of trees as one list of spans."""

import torch
from torch import Tensor

from .clustering import Merges


def list_nodes(merges: Merges, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """List the 2n - 1 nodes of every segment: all words first, then all merges.

    lengths (n_segments,): words per segment.
    RETURNS spans (n_nodes, 2), with the batch's words numbered in one run, and
        distances (n_nodes,), zero for a word.
    """
    offsets = (lengths.cumsum(0) - lengths)[:, None]
    is_real = torch.arange(merges.starts.shape[1], device=lengths.device) < lengths[:, None] - 1
    inner = torch.stack([merges.starts + offsets, merges.ends + offsets], dim=-1)[is_real]
    words = torch.arange(len(inner) + len(lengths), device=lengths.device)
    spans = torch.cat([torch.stack([words, words + 1], dim=-1), inner])
    distances = merges.distances.detach()[is_real].float().nan_to_num().clamp(min=0)
    return spans, torch.cat([distances.new_zeros(len(words)), distances])

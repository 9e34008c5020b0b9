"""From the encoder's layers to distances, and the trees and tree losses over those."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, linear

from ...tree.clustering import Merges, gap_tree, linkage_tree, neighbour_distances, pair_distances
from ...tree.losses import rank_loss, ratio_loss
from ..base.batch import Batch
from ..base.device import in_fp32
from ..base.fast_cpu_layers import gelu
from ..encoders.base import Encoded, Encoder


@dataclass
class Space:
    """Distances from 0 to 2 between the words of each segment; padding is arbitrary."""

    lengths: Tensor  # (n_segments,)
    gaps: Tensor  # (n_segments, n_gaps)
    vectors: Tensor | None = None  # (n_segments, n_words, width)

    def all_pairs(self) -> Tensor:
        assert self.vectors is not None
        return pair_distances(self.vectors)


class Projection(nn.Module):
    """All layers of a word's first piece, concatenated, to a space of cosine distances."""

    def __init__(self, encoder: Encoder, *, width: int, tune_encoder: bool) -> None:
        super().__init__()
        self.tune_encoder = tune_encoder
        self.linear = nn.Linear((encoder.n_layers + 1) * encoder.width, width)

    def forward(self, encoded: Encoded, batch: Batch) -> Space:
        vectors = read_layers(self.linear, encoded, batch.first_pieces, self.tune_encoder)
        vectors = batch.segments.pad(vectors)
        return Space(batch.segments.lengths, neighbour_distances(vectors), vectors)


class GapScorer(nn.Module):
    """A learned distance for each gap, from a learned mix of the layers of the pieces beside it.

    It holds a point more of the gold in the tree than cosine distance does. Letting its loss
    reach the encoder gains two points of F1 on LitBank.
    """

    def __init__(self, encoder: Encoder, *, width: int, tune_encoder: bool) -> None:
        super().__init__()
        self.tune_encoder = tune_encoder
        n_layers = encoder.n_layers + 1
        self.mix = nn.Parameter(torch.full((n_layers, encoder.width), n_layers**-0.75))
        self.before = nn.Linear(encoder.width, width)
        self.after = nn.Linear(encoder.width, width, bias=False)
        self.score = nn.Linear(width, 1)

    def forward(self, encoded: Encoded, batch: Batch) -> Space:
        mixed: Any = None
        for layer, weights in zip(encoded.layers, self.mix, strict=True):
            states = layer_norm(
                layer if self.tune_encoder else layer.detach(), weights.shape, weights
            )
            mixed = states if mixed is None else mixed.add_(states)
        before = self.before(mixed.index_select(0, batch.last_pieces))
        after = self.after(mixed.index_select(0, batch.first_pieces))
        return score_gaps(self.score, before, after, batch)


def score_gaps(score: nn.Linear, before: Tensor, after: Tensor, batch: Batch) -> Space:
    """before, after (n_words, width): what each word says of the gap after it, and before it."""
    with in_fp32(before.device):  # in 16 bits, many gaps would tie
        logits = score(gelu(before.float() + after.float().roll(-1, dims=0)))[:, 0]
    # The range of a cosine distance, reached slowly so that few gaps tie at its ends.
    gaps = batch.segments.pad(2 * torch.sigmoid(logits / 4))[:, :-1]
    return Space(batch.segments.lengths, gaps)


def read_layers(dense: nn.Linear, encoded: Encoded, pieces: Tensor, tune_encoder: bool) -> Tensor:
    """`dense` of all layers' states side by side. pieces (n_words,) -> (n_words, out_width).

    Summed layer by layer: the concatenation would be larger than the CPU's cache.
    """
    total: Any = 0 if dense.bias is None else dense.bias
    weights = dense.weight.chunk(len(encoded.layers), dim=1)
    for layer, weight in zip(encoded.layers, weights, strict=True):
        states = (layer if tune_encoder else layer.detach()).index_select(0, pieces)
        # The layers of some encoders differ in scale by a factor of thousands.
        total = total + linear(layer_norm(states, states.shape[-1:]), weight)
    return total


class GapTree:
    """One tree a segment: more trees hold more gold, and lower F1."""

    needs_vectors = False

    def __call__(self, space: Space) -> Merges:
        return gap_tree(space.gaps.detach(), space.lengths)


class LinkageTree(GapTree):
    needs_vectors = True

    def __call__(self, space: Space) -> Merges:
        return linkage_tree(space.all_pairs(), space.lengths)


class RatioLoss:
    needs_vectors = True

    def __call__(self, space: Space, gold: Tensor) -> Tensor:
        return ratio_loss(space.all_pairs(), space.lengths, gold)


@dataclass
class RankLoss:
    sharpness: float
    needs_vectors = False

    def __call__(self, space: Space, gold: Tensor) -> Tensor:
        return rank_loss(space.gaps, space.lengths, gold, sharpness=self.sharpness)

"""From the encoder's layers to the distances that trees are built on."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm

from ..tree.clustering import (
    Merges,
    gap_tree,
    linkage_tree,
    neighbour_distances,
    pair_distances,
)
from ..tree.losses import rank_loss, ratio_loss
from .batch import Batch
from .encoder import Encoded, Encoder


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
        states = all_layers(encoded, batch.first_pieces, self.tune_encoder)
        vectors = batch.segments.pad(self.linear(states))
        return Space(batch.segments.lengths, neighbour_distances(vectors), vectors)


class GapScorer(nn.Module):
    """A learned distance for each gap, from all layers of the two pieces beside it."""

    def __init__(self, encoder: Encoder, *, width: int, tune_encoder: bool) -> None:
        super().__init__()
        self.tune_encoder = tune_encoder
        self.before = nn.Linear((encoder.n_layers + 1) * encoder.width, width)
        self.after = nn.Linear((encoder.n_layers + 1) * encoder.width, width, bias=False)
        self.score = nn.Linear(width, 1)

    def forward(self, encoded: Encoded, batch: Batch) -> Space:
        before = self.before(all_layers(encoded, batch.last_pieces, self.tune_encoder))
        after = self.after(all_layers(encoded, batch.first_pieces, self.tune_encoder))
        logits = self.score(gelu(before + after.roll(-1, dims=0)))[:, 0].float()
        # The range of a cosine distance, reached slowly so that few gaps tie at its ends.
        gaps = batch.segments.pad(2 * torch.sigmoid(logits / 4))[:, :-1]
        return Space(batch.segments.lengths, gaps)


def all_layers(encoded: Encoded, pieces: Tensor, keep_gradient: bool) -> Tensor:
    """pieces (n_words,) -> (n_words, (n_layers + 1) * width)."""
    with torch.set_grad_enabled(keep_gradient and torch.is_grad_enabled()):
        states = torch.stack([layer.index_select(0, pieces) for layer in encoded.layers], dim=1)
        # The layers of some encoders differ in scale by a factor of thousands.
        return layer_norm(states, states.shape[-1:]).flatten(1)


class GapTree:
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

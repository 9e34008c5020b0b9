"""LoRA (Hu et al. 2021): the change to each matrix is trained as two thin factors.

The adapter's file can then hold all that was learned, and an update takes about half the time.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

_ALPHA = 32  # over the rank, it makes one learning rate suit every rank


class LowRankLinear(nn.Module):
    """frozen(x) + x @ (left.T @ right).T, with left (rank, out_width), right (rank, in_width)."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen, self.scale = frozen, _ALPHA / rank
        bound = frozen.in_features**-0.5
        self.left = nn.Parameter(torch.zeros(rank, frozen.out_features))
        self.right = nn.Parameter(torch.empty(rank, frozen.in_features).uniform_(-bound, bound))

    def forward(self, states: Tensor) -> Tensor:
        return self.frozen(states) + (linear(states, self.right) * self.scale) @ self.left


def train_in_low_rank(encoder: nn.Module, rank: int, dtype: torch.dtype) -> None:
    """Give factors to each linear layer that would have been trained, and freeze all else.

    dtype: that of the products. Frozen matrices are converted once, and not in every update.
    """
    layers = {
        name: layer
        for name, layer in encoder.named_modules()
        if isinstance(layer, nn.Linear) and "pooler" not in name
    }
    trained = [name for name, layer in layers.items() if layer.weight.requires_grad]
    encoder.requires_grad_(False)
    for layer in layers.values():
        layer.to(dtype)
    for name in trained:
        encoder.set_submodule(
            name, LowRankLinear(layers[name], rank).to(layers[name].weight.device)
        )

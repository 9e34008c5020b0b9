"""HiTRANS's span generation (its section 3.2): layer l holds every span of l words.

    layer 3      [a b c] [b c d]
    layer 2    [a b] [b c] [c d]        a span's children are the two spans
    layer 1   [a] [b] [c] [d]           below it that are one word shorter

All layers share their weights, so memory and time grow with the depth and the size
of the model does not.
"""

from dataclasses import dataclass

import numpy
import torch
from torch import Tensor, nn
from torch.nn.functional import relu, scaled_dot_product_attention

from ..base.batch import Ragged
from ..base.device import upload


@dataclass
class Layer:
    grid: Ragged  # of spans by segment
    spans: numpy.ndarray  # (n_spans, 2)
    left_children: Tensor  # (n_spans,): rows of the layer below; the right child is the next


def make_layers(segments: Ragged, depth: int) -> list[Layer]:
    """RETURNS the layers that hold a span, from the bottom up."""
    layers, words, below, device = [], segments.host, segments.host, segments.device
    for n_words in range(1, min(depth, words.lengths.max()) + 1):
        grid = Ragged.of((words.lengths - n_words + 1).clip(min=0), device)
        row, column = grid.host.row, grid.host.column
        spans = (words.offsets[row] + column)[:, None] + [0, n_words]
        layers.append(Layer(grid, spans, upload(below.offsets[row] + column, device)))
        below = grid.host
    return layers


class Refine(nn.Module):
    """Residual attention between the spans of one layer and segment (equations 2 to 4)."""

    def __init__(self, width: int, n_heads: int, attention: bool) -> None:
        super().__init__()
        self.n_heads = n_heads
        self.qkv = nn.Linear(width, 3 * width) if attention else None
        self.merge = nn.Linear(width, width) if attention else None
        self.dropout = nn.Dropout()
        self.norm = nn.LayerNorm(width)

    def forward(self, states: Tensor, grid: Ragged) -> Tensor:
        if self.qkv is not None and self.merge is not None:
            parts = grid.pad(self.qkv(states)).unflatten(-1, (3, self.n_heads, -1))
            query, key, value = parts.permute(2, 0, 3, 1, 4)
            # A segment with no span here is all padding, and must still see something.
            visible = grid.mask | (grid.lengths == 0)[:, None]
            attended = scaled_dot_product_attention(query, key, value, visible[:, None, None])
            states = states + self.dropout(
                self.merge(grid.unpad(attended.transpose(1, 2)).flatten(1))
            )
        return self.norm(states)


class BottomUp(nn.Module):
    """Equation 5."""

    def __init__(self, width: int, n_heads: int, attention: bool) -> None:
        super().__init__()
        self.convolution = nn.Linear(2 * width, width)
        self.refine = Refine(width, n_heads, attention)

    def forward(self, words: Tensor, layers: list[Layer]) -> list[Tensor]:
        """words (n_words, width) -> per layer, (n_spans, width)."""
        states = [self.refine(words, layers[0].grid)]
        half = words.shape[1] // 2
        for layer in layers[1:]:
            left = states[-1].index_select(0, layer.left_children)
            right = states[-1].index_select(0, layer.left_children + 1)
            # Not in the paper: half of each child skips the convolution, so a span's first
            # and last word reach the top of the stack from the first update on.
            skip = torch.cat([left[:, :half], right[:, half:]], dim=1)
            merged = relu(self.convolution(torch.cat([left, right], dim=1)))
            states.append(self.refine(merged + skip, layer.grid))
        return states


class TopDown(nn.Module):
    """Equation 6. Each span sends to its two children; that is the zero-padded convolution."""

    def __init__(self, width: int, n_heads: int, attention: bool, depth: int) -> None:
        super().__init__()
        self.depth = depth
        self.start = nn.Linear(width, width)  # of [0; h], whose zero half needs no weights
        self.convolution = nn.Linear(2 * width, 2 * width)
        self.refine = Refine(width, n_heads, attention)

    def forward(self, up: list[Tensor], layers: list[Layer]) -> list[Tensor]:
        # Below the full depth, the highest layer has only zero padding above it.
        top = self.start(up[-1]) if len(layers) == self.depth else torch.zeros_like(up[-1])
        states = [self.refine(relu(top), layers[-1].grid)]
        for i in range(len(layers) - 1, 0, -1):
            to_left, to_right = self.convolution(torch.cat([states[-1], up[i]], dim=1)).chunk(
                2, dim=1
            )
            children = layers[i].left_children
            summed = to_left.new_zeros(up[i - 1].shape).index_add(0, children, to_left)
            summed = summed.index_add(0, children + 1, to_right)
            states.append(self.refine(relu(summed), layers[i - 1].grid))
        return states[::-1]

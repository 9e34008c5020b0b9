"""What an architecture may ask of its source of states."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from ..base.batch import Batch


@dataclass
class Encoded:
    # The embeddings' and every layer's states, each (n_pieces, width).
    layers: list[Tensor]
    # By layer, on request: keys and values, each (n_pieces, width).
    memory: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)

    @classmethod
    def joined(cls, parts: list["Encoded"]) -> "Encoded":
        """parts: of consecutive windows."""
        if len(parts) == 1:
            return parts[0]
        layers = zip(*(part.layers for part in parts), strict=True)
        memory = {}
        for layer in parts[0].memory:
            keys, values = zip(*(part.memory[layer] for part in parts), strict=True)
            memory[layer] = torch.cat(keys), torch.cat(values)
        return cls(list(map(torch.cat, layers)), memory)


class Encoder(nn.Module):
    width: int
    n_layers: int  # not counting the embeddings
    capacity: int  # how many pieces of text fit a window
    prefix: list[int]  # the special pieces that open and close a window
    suffix: list[int]

    def forward(self, batch: Batch, n_memory_layers: int = 0) -> Encoded:
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        """RETURNS what is needed to rebuild the module offline, apart from weights."""
        raise NotImplementedError

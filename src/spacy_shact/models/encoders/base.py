"""What an architecture may ask of its source of states."""

from dataclasses import dataclass, field
from typing import Any

from torch import Tensor, nn

from ..base.batch import Batch


@dataclass
class Encoded:
    # The embeddings' and every layer's states, each (n_pieces, width).
    layers: list[Tensor]
    # By layer, on request: keys and values, each (n_pieces, width).
    memory: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)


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

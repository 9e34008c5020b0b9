"""A batch on a device. `batching/arrays.py` says how pieces, words and spans are numbered."""

from functools import cached_property

import numpy
import torch
from torch import Tensor

from ...batching.arrays import BatchArrays, TargetArrays
from ...batching.layout import Layout
from .device import upload
from .ragged import Ragged


class Batch:
    arrays: BatchArrays  # a traced graph has the layout alone

    def __init__(self, layout: Layout, device: torch.device) -> None:
        self.layout, self.device = layout, device
        self.windows, self.segments = (
            Ragged(layout.windows, device),
            Ragged(layout.segments, device),
        )
        self.first_pieces = self.upload(layout.first_pieces)
        self.last_pieces = self.upload(layout.last_pieces)

    @classmethod
    def from_arrays(cls, arrays: BatchArrays, device: torch.device) -> "Batch":
        batch = cls(Layout.of(arrays), device)
        batch.arrays = arrays
        return batch

    @cached_property
    def piece_ids(self) -> Tensor:
        return self.upload(self.arrays.piece_ids)

    @property
    def targets(self) -> TargetArrays:
        assert self.arrays.targets is not None
        return self.arrays.targets

    def upload(self, array: numpy.ndarray) -> Tensor:
        return upload(array, self.device)

    def word_ends(self, states: Tensor) -> Tensor:
        """states (n_pieces, width) -> (n_words, width): each word's first piece plus its last."""
        return states.index_select(0, self.first_pieces) + states.index_select(0, self.last_pieces)

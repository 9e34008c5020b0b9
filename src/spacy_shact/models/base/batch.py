"""A batch on a device. `batching/arrays.py` says how pieces, words and spans are numbered."""

from functools import cached_property
from typing import Any

import numpy
import torch
from torch import Tensor

from ...batching.arrays import BatchArrays, TargetArrays
from ...batching.layout import Layout, Rows
from .device import upload


def _on_device(name: str) -> Any:
    return cached_property(lambda self: upload(getattr(self.host, name), self.device))


class Ragged:
    """`Rows` on a device. Dense layers run on the flat form and pay for no padding.

    Here and in the other modules, a tensor that needs a gradient is indexed with
    `index_select`: the backward pass of `tensor[index]` is not repeatable on CPU.
    """

    lengths: Tensor = _on_device("lengths")
    mask: Tensor = _on_device("mask")
    column: Tensor = _on_device("column")
    _items: Tensor = _on_device("items")
    _cells: Tensor = _on_device("cells")

    def __init__(self, host: Rows, device: torch.device) -> None:
        self.host, self.device = host, device
        self.n_columns = host.mask.shape[1]
        # A traced graph serves other rows than these, so it takes no short cut.
        self.is_full = isinstance(host.mask, numpy.ndarray) and len(host.cells) == host.mask.size

    @classmethod
    def of(cls, lengths: numpy.ndarray | list[int], device: torch.device) -> "Ragged":
        return cls(Rows.of(lengths), device)

    def pad(self, flat: Tensor) -> Tensor:
        """(n_items or more, ...) -> (n_rows, n_columns, ...). Padding repeats the first item."""
        if not self.is_full or len(flat) != len(self.host.cells):
            flat = flat.index_select(0, self._items.flatten())
        return flat.unflatten(0, self.host.items.shape)

    def unpad(self, padded: Tensor, n_items: int = 0) -> Tensor:
        """(n_rows, n_columns, ...) -> (n_items, ...). Any items beyond ours repeat the first."""
        flat = padded.flatten(0, 1)
        if n_items and (n_spare := n_items - len(self.host.cells)):
            return flat.index_select(0, torch.nn.functional.pad(self._cells, (0, n_spare)))
        return flat if self.is_full else flat.index_select(0, self._cells)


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

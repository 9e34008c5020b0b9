"""Conversion between a flat list of items and the padded rows that they form."""

import torch
from torch import Tensor


class Ragged:
    """Rows of unequal length. Dense layers run on the flat form and pay for no padding.

        flat  a b c d e      padded  a b c
        lengths  3 2                 d e .

    Here and in the other modules, a tensor that needs a gradient is indexed with
    `index_select`: the backward pass of `tensor[index]` is not repeatable on CPU.
    """

    def __init__(self, lengths: Tensor) -> None:
        self.lengths = lengths  # (n_rows,)
        self.offsets = lengths.cumsum(0) - lengths  # (n_rows,): each row's first item
        self.n_columns = int(lengths.max())
        column = torch.arange(self.n_columns, device=lengths.device)
        self.mask = column < lengths[:, None]  # (n_rows, n_columns): False at padding
        self.row, self.column = self.mask.nonzero().T  # (n_items,) each
        self.is_full = len(self.row) == self.mask.numel()
        self._cells = self.row * self.n_columns + self.column
        self._items = ((self.offsets[:, None] + column) * self.mask).flatten()

    def pad(self, flat: Tensor) -> Tensor:
        """(n_items or more, ...) -> (n_rows, n_columns, ...). Padding repeats the first item."""
        if not self.is_full or len(flat) != len(self._items):
            flat = flat.index_select(0, self._items)
        return flat.unflatten(0, self.mask.shape)

    def unpad(self, padded: Tensor, n_items: int = 0) -> Tensor:
        """(n_rows, n_columns, ...) -> (n_items, ...). Any items beyond ours repeat the first."""
        flat, n_spare = padded.flatten(0, 1), max(n_items - len(self._cells), 0)
        if n_spare:
            return flat.index_select(0, torch.nn.functional.pad(self._cells, (0, n_spare)))
        return flat if self.is_full else flat.index_select(0, self._cells)

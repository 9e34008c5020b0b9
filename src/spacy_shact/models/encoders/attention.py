"""Attention within each window of a batch, on flat tensors."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from ..base.ragged import Ragged

# On a CPU, a band ends when padding would add this many pairs of pieces: they cost about as
# much as the calls of one more band.
_WASTED_PAIRS = 3000


class WindowAttention:
    """Attention needs padded rows, and costs the square of the longest. So windows, which
    come longest first, run in bands of like length.

        a a a a a a      one band
        b b b .          another
        c c c c
    """

    def __init__(self, windows: Ragged, n_rows: int, dropout: nn.Dropout) -> None:
        """n_rows: of the flat tensors. Any beyond the windows' pieces get arbitrary results."""
        sizes = _band_sizes(windows.lengths.tolist()) if windows.lengths.is_cpu else []
        self._bands = list(map(Ragged, windows.lengths.split(sizes))) if sizes[1:] else [windows]
        self._rows = [len(band.row) for band in self._bands]
        self._rows[-1] += n_rows - sum(self._rows)
        self._dropout = dropout

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, reach: int | None) -> Tensor:
        """query, key, value (n_rows, n_heads, head_width) -> (n_rows, width).

        reach: how many pieces to each side a piece sees, if not all.
        """
        results = []
        by_band = (part.split(self._rows) for part in (query, key, value))
        for band, *parts in zip(self._bands, *by_band, strict=True):
            padded = (band.pad(part).transpose(1, 2) for part in parts)
            attended = self._attend(*padded, visible=_visible(band, reach))
            results.append(band.unpad(attended.transpose(1, 2), len(parts[0])).flatten(1))
        return torch.cat(results) if results[1:] else results[0]

    def _attend(
        self, query: Tensor, key: Tensor, value: Tensor, *, visible: Tensor | None
    ) -> Tensor:
        """query, key, value, and the result: (n_windows, n_heads, n_columns, head_width)."""
        rate = self._dropout.p if self._dropout.training else 0.0
        if not self._dropout.training or not query.is_cpu:
            return scaled_dot_product_attention(query, key, value, visible, rate)
        # On a CPU the fused kernel has no dropout, and in bf16 a slow backward pass.
        with torch.autocast("cpu", enabled=False):
            logits = (query.float() * query.shape[-1] ** -0.5) @ key.float().transpose(2, 3)
            if visible is not None:
                logits += torch.where(visible, 0.0, -torch.inf)
            return self._dropout(logits.softmax(dim=-1)) @ value.float()


def _band_sizes(lengths: list[int]) -> list[int]:
    sizes: list[int] = []
    longest = wasted = 0
    for length in lengths:
        wasted += longest**2 - length**2
        if length > longest or wasted > _WASTED_PAIRS:
            sizes.append(0)
            longest, wasted = length, 0
        sizes[-1] += 1
    return sizes


def _visible(windows: Ragged, reach: int | None) -> Tensor | None:
    """RETURNS (n_windows, 1, 1 or n_columns, n_columns), or None if all see all."""
    visible = windows.mask[:, None, None, :]
    if reach is None:
        return None if windows.is_full else visible
    columns = torch.arange(windows.n_columns, device=visible.device)
    apart = (columns - columns[:, None]).abs()
    # Padding sees itself: a row with nothing to see would give NaN.
    return visible & (apart <= reach) | (apart == 0)

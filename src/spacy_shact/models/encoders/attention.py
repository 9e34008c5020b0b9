"""Attention within each window of a batch, on flat tensors."""

from collections.abc import Callable
from functools import cache, cached_property
from importlib import import_module
from importlib.util import find_spec

import numpy
import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from ..base.batch import Ragged
from ..base.device import in_fp32, upload

# See `Bert.position_bias`, of which this is one layer's.
Bias = Callable[[Tensor, Tensor], Tensor | None]

# On a CPU, a band ends when padding would add this many pairs of pieces: they cost about as
# much as the calls of one more band.
_WASTED_PAIRS = 3000
_HALVES, _FLASH_HEAD_WIDTHS = (torch.float16, torch.bfloat16), range(8, 257, 8)


class WindowAttention:
    """Attention needs padded rows, and costs the square of the longest. So windows, which
    come longest first, run in bands of like length.

        a a a a a a      one band
        b b b .          another
        c c c c
    """

    def __init__(
        self, windows: Ragged, n_rows: int, dropout: nn.Dropout, pads: bool = True
    ) -> None:
        """n_rows: of the flat tensors. Any beyond the windows' pieces get arbitrary results.

        pads: whether windows of different lengths may share a band.
        """
        lengths, device = windows.host.lengths, windows.device
        most_wasted = _WASTED_PAIRS if pads else 0
        starts = _band_starts(lengths.tolist(), most_wasted) if device.type == "cpu" else []
        parts = numpy.split(lengths, starts)
        self._bands = [Ragged.of(part, device) for part in parts] if starts else [windows]
        self._rows = [len(band.host.row) for band in self._bands]
        self._columns = torch.arange(windows.n_columns, device=device)
        self._rows[-1] += n_rows - sum(self._rows)
        self._dropout, self._windows = dropout, windows

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, bias: Bias) -> Tensor:
        """query, key, value (n_rows, n_heads, head_width) -> (n_rows, width)."""
        if (flat := self._flat_kernel(query)) and bias(self._columns[None], self._columns) is None:
            longest = self._windows.n_columns
            return flat(query, key, value, self._edges, self._edges, longest, longest).flatten(1)
        results = []
        by_band = (part.split(self._rows) for part in (query, key, value))
        for band, *parts in zip(self._bands, *by_band, strict=True):
            padded = (band.pad(part).transpose(1, 2) for part in parts)
            columns = self._columns[: band.n_columns]
            added = bias(columns[None], columns)
            if not band.is_full:
                added = torch.where(
                    band.mask[:, None, None], 0.0 if added is None else added, -torch.inf
                )
            attended = self._attend(*padded, bias=added)
            results.append(band.unpad(attended.transpose(1, 2), len(parts[0])).flatten(1))
        return torch.cat(results) if results[1:] else results[0]

    def _flat_kernel(self, query: Tensor) -> Callable[..., Tensor] | None:
        """FlashAttention needs no padding. It has no dropout here, and takes only 16 bits."""
        is_fit = query.dtype in _HALVES and query.shape[-1] in _FLASH_HEAD_WIDTHS
        return flash_kernel(query.device) if is_fit and not self._dropout.training else None

    @cached_property
    def _edges(self) -> Tensor:
        """(n_windows + 1,): where each window starts, and the last ends."""
        edges = numpy.append(0, self._windows.host.lengths.cumsum())
        return upload(edges.astype(numpy.int32), self._windows.device)

    def _attend(self, query: Tensor, key: Tensor, value: Tensor, *, bias: Tensor | None) -> Tensor:
        """query, key, value, and the result: (n_windows, n_heads, n_columns, head_width)."""
        rate = self._dropout.p if self._dropout.training else 0.0
        if not self._dropout.training or query.is_cuda:
            return scaled_dot_product_attention(query, key, value, bias, rate)
        # The fused kernel has no dropout on a CPU, nor on Apple's GPU in a frozen layer.
        with in_fp32(query.device):
            logits = (query.float() * query.shape[-1] ** -0.5) @ key.float().transpose(2, 3)
            if bias is not None:
                logits += bias
            return self._dropout(logits.softmax(dim=-1)) @ value.float()


@cache
def flash_kernel(device: torch.device) -> Callable[..., Tensor] | None:
    """It needs torch 2.10, and one of NVIDIA's cards from Ampere on."""
    module = "torch.nn.attention.varlen"
    if device.type != "cuda" or torch.version.hip or not find_spec(module):
        return None
    is_built = torch.backends.cuda.is_flash_attention_available()
    is_able = is_built and torch.cuda.get_device_capability(device) >= (8, 0)
    return import_module(module).varlen_attn if is_able else None


def _band_starts(lengths: list[int], most_wasted: int) -> list[int]:
    """RETURNS the first window of each band but the first."""
    starts, longest, wasted = [], lengths[0], 0
    for window, length in enumerate(lengths):
        wasted += longest**2 - length**2
        if length > longest or wasted > most_wasted:
            starts.append(window)
            longest, wasted = length, 0
    return starts

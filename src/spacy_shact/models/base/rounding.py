"""Weights in int8."""

import torch
from torch import Tensor

# Seven bits for the weights of a product: without VNNI instructions, sums of 8-bit ones saturate.
PRODUCT_LIMIT = 63


def round_rows(table: Tensor, limit: int = 127) -> tuple[Tensor, Tensor]:
    """table (n_rows, width) -> int8 (n_rows, width), and each row's scale (n_rows,)."""
    scales = table.detach().abs().amax(dim=1).clamp(min=1e-12) / limit
    return (table.detach() / scales[:, None]).round().to(torch.int8), scales

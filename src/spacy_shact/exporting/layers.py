"""The layers that stand in for the network's own while it is traced."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from ..models.base.rounding import PRODUCT_LIMIT, round_rows


def with_linears(module: nn.Module, stand_in: Callable[[nn.Linear], nn.Module]) -> Any:
    """RETURNS a copy with other linear layers, which shares the remaining weights."""
    kept = {id(item): item for item in [*module.parameters(), *module.buffers()]}
    linears = {id(m): stand_in(m) for m in module.modules() if isinstance(m, nn.Linear)}
    return deepcopy(module, kept | linears)


class PlainLinear(nn.Module):
    """With none of the choices of kernel that depend on the number of rows."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias, self.in_features = layer.weight, layer.bias, layer.in_features

    def forward(self, states: Tensor) -> Tensor:
        return linear(states, self.weight, self.bias)


class StoredInInt8(PlainLinear):
    """Multiplies in fp32. ONNX Runtime restores the weights once, as it loads them."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__(layer)
        rounded, scales = round_rows(layer.weight)
        self.rounded, self.scales = nn.Buffer(rounded), nn.Buffer(scales[:, None])

    def forward(self, states: Tensor) -> Tensor:
        return linear(states, self.rounded.float() * self.scales, self.bias)


class Int8Linear(PlainLinear):
    """Multiplies in int8. It can be traced, and not run."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__(layer)
        rounded, scales = round_rows(layer.weight, PRODUCT_LIMIT)
        self.rounded, self.scales = nn.Buffer(rounded.T.contiguous()), nn.Buffer(scales)

    def forward(self, states: Tensor) -> Tensor:
        inputs = [states, self.rounded, self.scales, None, self.bias]
        return fused("DynamicQuantizeMatMul", inputs, [*states.shape[:-1], len(self.scales)])


def fused(operator: str, inputs: list[Tensor | None], shape: Any, **settings: Any) -> Tensor:
    """Stands for one of ONNX Runtime's own operators."""
    return torch.onnx.ops.symbolic(
        f"com.microsoft::{operator}", inputs, settings, dtype=torch.float32, shape=shape, version=1
    )

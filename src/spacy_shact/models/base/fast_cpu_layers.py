"""Stand-ins for torch's layers, with the same weights, faster or leaner on a CPU."""

from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, linear, pad

from .device import prefers_onednn

_ROW_STEP = 32
_FEW_ROWS = 64  # below this, a product's time goes into reading the weights
_POOL_SIZE = 2**22


def rounded_rows(rows: Tensor) -> int:
    """How many rows to run for these. oneDNN compiles a kernel for each new shape, and keeps
    it among the tensors, where it stops the heap from reusing their room. So fewer shapes save
    both time and memory."""
    is_worth_it = rows.is_cpu and (len(rows) >= 8 * _ROW_STEP or _goes_to_onednn(rows))
    return len(rows) + -len(rows) % _ROW_STEP if is_worth_it else len(rows)


def _goes_to_onednn(rows: Tensor) -> bool:
    return torch.is_autocast_enabled("cpu") or (len(rows) >= _FEW_ROWS and prefers_onednn())


class Linear(nn.Linear):
    """Gives oneDNN the products for which it is faster than torch's default."""

    def __init__(self, plain: nn.Linear) -> None:
        nn.Module.__init__(self)  # not its parent's, which would draw new weights
        self.in_features, self.out_features = plain.in_features, plain.out_features
        self.weight, self.bias = plain.weight, plain.bias

    def forward(self, states: Tensor) -> Tensor:
        if states.ndim != 2 or not states.is_cpu or not _goes_to_onednn(states):
            return linear(states, self.weight, self.bias)
        n_rows = len(states)
        if n_spare := rounded_rows(states) - n_rows:
            states = pad(states, (0, 0, 0, n_spare))
        if torch.is_autocast_enabled("cpu"):
            output = linear(states, self.weight, self.bias)
        else:
            output = linear(states.to_mkldnn(), self.weight, self.bias).to_dense()
        return output[:n_rows] if n_spare else output


def gelu(states: Tensor) -> Tensor:
    """On few shapes, as torch gives it to oneDNN on every CPU."""
    if torch.compiler.is_compiling() or states.ndim != 2:
        return nn.functional.gelu(states)
    if n_spare := rounded_rows(states) - len(states):
        return nn.functional.gelu(pad(states, (0, 0, 0, n_spare)))[:-n_spare]
    return nn.functional.gelu(states)


class Gelu(nn.Module):
    def forward(self, states: Tensor) -> Tensor:
        return gelu(states)


class Dropout(nn.Dropout):
    """Cuts each mask from a random place in one long mask. On a CPU, drawing a number for
    every element takes a tenth of an update."""

    def forward(self, states: Tensor) -> Tensor:
        if not self.training or not self.p:
            return states
        size = states.numel()
        if not states.is_cpu or size > _POOL_SIZE * 3 // 4 or self.p >= 1:
            return dropout(states, self.p)
        start = int(torch.randint(_POOL_SIZE - size, ()))
        return states * _mask_pool(self.p, states.dtype)[start : start + size].view(states.shape)


@lru_cache(maxsize=2)
def _mask_pool(rate: float, dtype: torch.dtype) -> Tensor:
    numbers = torch.rand(_POOL_SIZE, generator=torch.Generator().manual_seed(0))
    return ((numbers >= rate) / (1 - rate)).to(dtype)


def use_fast_layers(network: nn.Module) -> None:
    """On a CPU, replace each plain layer, the encoder's too. Weights keep their names."""
    if not next(network.parameters()).is_cpu:
        return
    for parent in list(network.modules()):
        for name, layer in list(parent.named_children()):
            if type(layer) is nn.Linear:
                parent.register_module(name, Linear(layer).train(layer.training))
            elif type(layer) is nn.Dropout:
                parent.register_module(name, Dropout(layer.p).train(layer.training))
            elif type(layer).__name__ == "GELUActivation":  # that of transformers
                parent.register_module(name, Gelu())

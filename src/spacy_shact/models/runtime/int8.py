"""An encoder whose linear layers multiply in int8, on ONNX Runtime. `export` traces the same layer.

Rounding turns the smallest change of an input into a large one. So a Doc's result is independent
of its batch only if its states are the same to the last bit: each row is rounded on a scale of
its own, and no window is padded.

On single layers, ONNX Runtime is twice as fast as OpenVINO, and far faster than torchao without
compiling.
"""

from collections.abc import Callable
from copy import deepcopy
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy
import torch
from torch import Tensor, nn

from ...errors import ShactError
from ...exported.sessions import Graph, side_by_side
from ..base.batch import Ragged
from ..encoders.base import Encoded
from ..encoders.transformer import Pretrained
from .threads import run_on_one_core

# Seven bits for the weights of a product: without VNNI instructions, sums of 8-bit ones saturate.
_WEIGHT_LIMIT = 63
_INPUT_LIMIT, _INPUT_ZERO = 127, 128  # inputs are unsigned, which is what the fast kernels take


def require_onnx_runtime(purpose: str) -> None:
    if find_spec("onnxruntime") is None:
        raise ShactError(
            f"{purpose} needs ONNX Runtime, which is not installed. Run `pip install onnxruntime`. "
            "If it has no build for this version of Python yet, use an earlier one."
        )


def round_rows(table: Tensor, limit: int = 127) -> tuple[Tensor, Tensor]:
    """table (n_rows, width) -> int8 (n_rows, width), and each row's scale (n_rows,)."""
    scales = table.detach().abs().amax(dim=1).clamp(min=1e-12) / limit
    return (table.detach() / scales[:, None]).round().to(torch.int8), scales


def with_linears(module: nn.Module, stand_in: Callable[[nn.Linear], nn.Module]) -> Any:
    """RETURNS a copy with other linear layers, which shares the remaining weights."""
    kept = {id(item): item for item in [*module.parameters(), *module.buffers()]}
    linears = {id(m): stand_in(m) for m in module.modules() if isinstance(m, nn.Linear)}
    return deepcopy(module, kept | linears)


class Int8Linear(nn.Module):
    OPERATOR = "MatMulIntegerToFloat"  # one of ONNX Runtime's own

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias  # some models read the weight's dtype
        rounded, scales = round_rows(layer.weight, _WEIGHT_LIMIT)
        self.rounded, self.scales = nn.Buffer(rounded.T.contiguous()), nn.Buffer(scales)
        self.step = nn.Buffer(torch.tensor(1 / _INPUT_LIMIT))
        self.zero = nn.Buffer(torch.tensor(_INPUT_ZERO, dtype=torch.uint8))

    def forward(self, states: Tensor) -> Tensor:
        peaks = states.abs().amax(dim=-1, keepdim=True).clamp(min=1e-12)
        output = self.multiply(states / peaks).mul_(peaks)  # in place, it is a sixth faster
        return output if self.bias is None else output.add_(self.bias)

    def multiply(self, rows: Tensor) -> Tensor:
        """rows (..., in_features), from -1 to 1 -> (..., out_features)."""
        product = self._graph(rows=rows.flatten(0, -2).contiguous().numpy())["product"]
        return torch.from_numpy(product).unflatten(0, rows.shape[:-1])

    @cached_property
    def _graph(self) -> Graph:
        from onnx import TensorProto, helper, numpy_helper

        factors = ["codes", "rounded", "step", "scales", "zero"]
        nodes = [
            helper.make_node("QuantizeLinear", ["rows", "step", "zero"], ["codes"]),
            helper.make_node(self.OPERATOR, factors, ["product"], domain="com.microsoft"),
        ]
        rows, product = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None])
            for name in ("rows", "product")
        )
        weights = [numpy_helper.from_array(t.numpy(), name) for name, t in self.named_buffers()]
        graph = helper.make_graph(nodes, "linear", [rows], [product], weights)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        return Graph(model.SerializeToString(), keeps_memory=False)


class Int8Pass:
    """An encoder's pass over the text. Span markers keep to its fp32 layers."""

    def __init__(self, encoder: Pretrained) -> None:
        require_onnx_runtime("precision = 'int8'")
        model = with_linears(encoder.model, Int8Linear)
        self._encoder = deepcopy(encoder, {id(encoder.model): model, id(encoder.split): None})
        self._encoder.pads_windows = False

    def __call__(self, vectors: Tensor, windows: Ragged, n_memory_layers: int) -> Encoded:
        """The windows are shared out among torch's threads, as a graph has none of its own."""
        lengths, n_threads = windows.host.lengths, torch.get_num_threads()
        if self._encoder.family is None:  # only the model's own pass knows how to attend
            groups = numpy.split(lengths, len(lengths))
        else:
            thread_of_window = windows.host.offsets[: len(lengths)] * n_threads // lengths.sum()
            groups = numpy.split(lengths, numpy.flatnonzero(numpy.diff(thread_of_window)) + 1)

        @torch.inference_mode()
        def encode(part: tuple[Tensor, numpy.ndarray]) -> Encoded:
            inputs = part[0], Ragged.of(part[1], vectors.device), n_memory_layers
            return run_on_one_core(lambda: self._encoder.encode(*inputs))

        parts = zip(vectors.split([int(group.sum()) for group in groups]), groups, strict=True)
        return Encoded.joined(list(side_by_side(encode, parts, n_threads)))

"""From functions of torch modules to ONNX graphs, by torch's own exporter."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, is_dataclass, replace
from typing import Any

import numpy
import onnx_ir
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass, RemoveUnusedNodesPass
from torch import Tensor, nn
from torch.nn.functional import linear

from ..exported.sessions import OUTPUT, flatten
from ..models.runtime.int8 import Int8Linear, round_rows

_OPSET = 20


@dataclass
class Call:
    """A function that returns named tensors, and an example of its inputs.

    Those are arrays, also within lists and dataclasses, and the function gets tensors in their
    places. The graph takes any size in every axis but the last of a table of floats. No size in
    the example may be 1.
    """

    function: Callable[..., dict[str, Tensor]]
    inputs: dict[str, Any]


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


class TracedInt8Linear(Int8Linear):
    """Its operators go into the traced graph, and not into one of its own."""

    def multiply(self, rows: Tensor) -> Tensor:
        rounding = [rows, self.step, self.zero]
        codes = torch.onnx.ops.symbolic(
            "QuantizeLinear", rounding, dtype=torch.uint8, shape=rows.shape, version=_OPSET
        )
        factors = [codes, self.rounded, self.step, self.scales, self.zero]
        return fused(self.OPERATOR, factors, [*rows.shape[:-1], len(self.scales)])


def fused(operator: str, inputs: Sequence[Tensor | None], shape: Any, **settings: Any) -> Tensor:
    """Stands for one of ONNX Runtime's own operators."""
    return torch.onnx.ops.symbolic(
        f"com.microsoft::{operator}", inputs, settings, dtype=torch.float32, shape=shape, version=1
    )


def trace(network: nn.Module, calls: dict[str, Call]) -> dict[str, onnx_ir.Model]:
    """RETURNS a graph for each call. All are traced at once: each start takes seconds."""
    inputs = {name: call.inputs for name, call in calls.items()}
    arrays = flatten(inputs)
    output_names: list[str] = []

    class Traced(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, tensors: list[Tensor]) -> list[Tensor]:
            outputs = {
                f"{name}.{OUTPUT}{key}": tensor
                for name, given in _refill(inputs, iter(tensors)).items()
                for key, tensor in calls[name].function(**given).items()
            }
            output_names[:] = outputs
            return list(outputs.values())

    with _quietly(), torch.no_grad():
        program: Any = torch.onnx.export(
            Traced().eval(),
            ([torch.from_numpy(array.copy()) for array in arrays.values()],),
            dynamo=True,
            dynamic_shapes=(list(map(_free_axes, arrays.values())),),
            input_names=list(arrays),
            opset_version=_OPSET,
            verbose=False,
        )
    for name, output in zip(output_names, program.model.graph.outputs, strict=True):
        output.name = name
    ClearMetadataAndDocStringPass()(program.model)  # stack traces, with this machine's paths
    return {name: _cut_out(program.model.clone(), f"{name}.") for name in calls}


def _cut_out(model: onnx_ir.Model, prefix: str) -> onnx_ir.Model:
    graph: Any = model.graph
    for output in [value for value in graph.outputs if not value.name.startswith(prefix)]:
        graph.outputs.remove(output)
    RemoveUnusedNodesPass()(model)
    for unused in [value for value in graph.inputs if not value.uses()]:
        graph.inputs.remove(unused)
    for value in [*graph.inputs, *graph.outputs]:
        value.name = value.name.removeprefix(prefix)
    return model


def _free_axes(array: numpy.ndarray) -> dict[int, Any]:
    """With `DYNAMIC`, tracing fails if the function makes that size a constant."""
    axes = dict.fromkeys(range(max(array.ndim - 1, 1)), torch.export.Dim.DYNAMIC)
    return axes if array.dtype.kind == "f" else {array.ndim - 1: torch.export.Dim.AUTO} | axes


def _refill(value: Any, tensors: Iterator[Tensor]) -> Any:
    if isinstance(value, numpy.ndarray):
        return next(tensors)
    if isinstance(value, dict):
        return {key: _refill(part, tensors) for key, part in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **_refill(vars(value), tensors))
    return [_refill(part, tensors) for part in value]


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter reports on its own insides, such as operators that it has no use for."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)

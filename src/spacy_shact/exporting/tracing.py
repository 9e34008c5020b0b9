"""From functions of torch modules to ONNX graphs, by torch's own exporter."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, is_dataclass, replace
from typing import Any

import numpy
import onnx_ir
import torch
from onnx_ir.passes.common import RemoveUnusedNodesPass
from torch import Tensor, nn

from ..exported.sessions import OUTPUT, flatten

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
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, which hold the paths of this machine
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
    graph.metadata_props.clear()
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

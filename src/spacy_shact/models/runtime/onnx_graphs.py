"""ONNX graphs with int8 products, written straight from the weights.

torch's exporter does not serve a running pipeline: it takes seconds, and meanwhile replaces
`nn.Module.__call__` for every thread of the process.

Every graph takes one window, "input" (1, n_pieces, width).
"""

from typing import Any

import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from ..base.rounding import PRODUCT_LIMIT, round_rows
from ..encoders.families import Bert

_FUSED = "com.microsoft"


def linear_session(linear: nn.Linear) -> Any:
    graph = _Graph()
    return graph.session([graph.linear("input", linear)])


def encoder_session(family: Bert) -> Any:
    """For each layer i, the outputs are "states{i}", "keys{i}" and "values{i}"."""
    graph, states, outputs = _Graph(), "input", []
    for layer in range(len(family.blocks)):
        parts = family.parts(layer)
        query = graph.linear(states, parts.query)
        key = graph.linear(states, parts.key, f"keys{layer}")
        value = graph.linear(states, parts.value, f"values{layer}")
        attended = graph.add("MultiHeadAttention", [query, key, value], num_heads=family.n_heads)
        states = graph.add_and_norm(graph.linear(attended, parts.merge), states, parts.first_norm)
        hidden = graph.add("Gelu", [graph.linear(states, parts.widen)])
        states = graph.add_and_norm(
            graph.linear(hidden, parts.narrow), states, parts.last_norm, f"states{layer}"
        )
        outputs += [states, key, value]
    return graph.session(outputs)


class _Graph:
    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, operator: str, inputs: list[str | Tensor], name: str = "", **options: Any) -> str:
        """RETURNS the name of the node's output."""
        name = name or f"node{len(self._nodes)}"
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        self._nodes.append(helper.make_node(operator, names, [name], domain=_FUSED, **options))
        return name

    def _constant(self, tensor: Tensor) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(tensor.detach().numpy(), name))
        return name

    def linear(self, states: str, linear: nn.Linear, name: str = "") -> str:
        rounded, scales = round_rows(linear.weight, PRODUCT_LIMIT)
        bias = torch.zeros_like(scales) if linear.bias is None else linear.bias
        return self.add("DynamicQuantizeMatMul", [states, rounded.T, scales, "", bias], name)

    def add_and_norm(self, states: str, skip: str, norm: nn.LayerNorm, name: str = "") -> str:
        inputs: list[str | Tensor] = [states, skip, norm.weight, norm.bias]
        return self.add("SkipLayerNormalization", inputs, name, epsilon=norm.eps)

    def session(self, outputs: list[str]) -> Any:
        def value(name: str) -> Any:
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "pieces", None])

        graph = helper.make_graph(
            self._nodes, "int8", [value("input")], list(map(value, outputs)), self._constants
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # windows run side by side
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )

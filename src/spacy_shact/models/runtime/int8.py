"""An encoder in int8, on ONNX Runtime.

A product's input is rounded on one scale for all of its rows. So each window runs alone,
and its states are the same to the last bit in any batch. On single layers, ONNX Runtime is twice
as fast as OpenVINO, and far faster than torchao without compiling.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from importlib.util import find_spec
from typing import Any

import numpy
import torch
from torch import Tensor, nn

from ...errors import ShactError
from ..base.ragged import Ragged
from ..encoders.base import Encoded
from ..encoders.families import Bert
from ..encoders.transformer import Pretrained


def require_onnx_runtime(purpose: str) -> None:
    if find_spec("onnxruntime") is None:
        raise ShactError(
            f"{purpose} needs ONNX Runtime, which is not installed. Run `pip install onnxruntime`. "
            "If it has no build for this version of Python yet, use an earlier one."
        )


def quantize(encoder: Pretrained) -> Pretrained:
    """Turn a copy of an encoder into its int8 form. Its fp32 layers stay, for the markers."""
    require_onnx_runtime("precision = 'int8'")
    family = encoder.family
    is_whole = family is not None and family.is_classic
    encoder.encode = _WholeGraph(family) if is_whole else _LayerByLayer(encoder)  # type: ignore[method-assign,assignment,arg-type]
    return encoder


class _WholeGraph:
    """All layers in one graph, so that a window costs one call."""

    def __init__(self, family: Bert) -> None:
        from .onnx_graphs import encoder_session

        self._family, self._session = family, encoder_session(family)

    def __call__(self, vectors: Tensor, windows: Ragged, n_memory_layers: int) -> Encoded:
        first = self._family.embed(vectors, windows.column)
        n_layers = len(self._family.blocks)
        remembered = range(n_layers - n_memory_layers, n_layers)
        names = [f"states{layer}" for layer in range(n_layers)]
        names += [f"{part}{layer}" for layer in remembered for part in ("keys", "values")]
        inputs = first.numpy()[None]
        outputs = numpy.empty((len(names), *first.shape), dtype=numpy.float32)

        def run(rows: slice) -> None:
            results = self._session.run(names, {"input": inputs[:, rows]})
            for output, result in zip(outputs, results, strict=True):
                output[rows] = result[0]

        _side_by_side(run, _slices(windows))
        tensors = torch.from_numpy(outputs)
        pairs = zip(tensors[n_layers::2], tensors[n_layers + 1 :: 2], strict=True)
        memory = dict(zip(remembered, pairs, strict=True))
        return Encoded([first, *tensors[:n_layers]], memory)


class _LayerByLayer:
    """For any other encoder: only its linear layers leave torch."""

    def __init__(self, encoder: Pretrained) -> None:
        shared = [*encoder.parameters(), encoder.split]
        self._encoder = deepcopy(encoder, {id(item): item for item in shared})
        for parent in list(self._encoder.model.modules()):
            for name, child in parent.named_children():
                if isinstance(child, nn.Linear):
                    setattr(parent, name, _Int8Linear(child))

    def __call__(self, vectors: Tensor, windows: Ragged, n_memory_layers: int) -> Encoded:
        parts = [
            self._encoder.encode(
                vectors[rows], Ragged.of([rows.stop - rows.start], vectors.device), n_memory_layers
            )
            for rows in _slices(windows)
        ]

        def joined(layer: int, side: int) -> Tensor:
            return torch.cat([part.memory[layer][side] for part in parts])

        return Encoded(
            [torch.cat(states) for states in zip(*(part.layers for part in parts), strict=True)],
            {layer: (joined(layer, 0), joined(layer, 1)) for layer in parts[0].memory},
        )


class _Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        from .onnx_graphs import linear_session

        super().__init__()
        self.weight = linear.weight  # some models read its dtype
        self._session = linear_session(linear)

    def forward(self, states: Tensor) -> Tensor:
        rows = states.reshape(1, -1, states.shape[-1]).contiguous().numpy()
        (output,) = self._session.run(None, {"input": rows})
        return torch.from_numpy(output).reshape(*states.shape[:-1], len(self.weight))


def _slices(windows: Ragged) -> list[slice]:
    pairs = zip(windows.host.offsets.tolist(), windows.host.lengths.tolist(), strict=True)
    return [slice(start, start + length) for start, length in pairs]


def _side_by_side(run: Callable[[slice], Any], windows: list[slice]) -> None:
    """On as many threads as torch may use. They end with the call, so a fork loses none."""
    n_threads = min(torch.get_num_threads(), len(windows))
    if n_threads == 1:
        list(map(run, windows))
        return
    with ThreadPoolExecutor(n_threads) as pool:
        list(pool.map(run, windows))

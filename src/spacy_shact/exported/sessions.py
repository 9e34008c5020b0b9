"""Running graphs on ONNX Runtime. Nothing here needs torch."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import is_dataclass
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

import numpy
from numpy import ndarray

OUTPUT = "output_"  # before the name of each, as it may be an input's too
# On a CPU these fused kernels are slower than their parts, by a fifth of an int8 encoder's time.
SLOW_FUSIONS = ["SkipLayerNormFusion", "BiasGeluFusion"]


def flatten(value: Any, path: str = "") -> dict[str, ndarray]:
    """Name each array in dicts, lists and dataclasses by its path, as a graph's inputs are."""
    if isinstance(value, ndarray):
        return {path[1:]: value}
    parts = vars(value) if is_dataclass(value) else value
    pairs = parts.items() if isinstance(parts, dict) else enumerate(parts)
    return {name: x for key, part in pairs for name, x in flatten(part, f"{path}.{key}").items()}


class Graph:
    def __init__(self, source: Path | bytes, *, keeps_memory: bool = True) -> None:
        """keeps_memory: that of its largest run, for the next one."""
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # With no threads of its own, a session survives a fork, and never spins on a busy machine.
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # no two runs have the same shapes
        options.enable_cpu_mem_arena = keeps_memory
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            source, options, providers=["CPUExecutionProvider"], disabled_optimizers=SLOW_FUSIONS
        )
        self._inputs = [value.name for value in self._session.get_inputs()]
        self._outputs = [value.name.removeprefix(OUTPUT) for value in self._session.get_outputs()]

    def __call__(self, **inputs: Any) -> dict[str, ndarray]:
        arrays = flatten(inputs)
        results = self._session.run(None, {name: arrays[name] for name in self._inputs})
        return dict(zip(self._outputs, results, strict=True))


def encode(graph: Graph, vectors: ndarray, lengths: ndarray) -> dict[str, ndarray]:
    """Run an encoder's graph, which takes windows of one length and so needs no padding.

    vectors (n_pieces, embedding_width); lengths (n_windows,).
    RETURNS each output as (n_pieces, width).
    """
    results, done = [], 0
    for length, equals in groupby(lengths.tolist()):
        n_windows = len(list(equals))
        windows = vectors[done : done + n_windows * length].reshape(n_windows, length, -1)
        results.append(graph(vectors=windows))
        done += n_windows * length
    return {
        name: numpy.concatenate([result[name].reshape(-1, first.shape[2]) for result in results])
        for name, first in results[0].items()
    }


def side_by_side(work: Callable, items: Iterable, n_threads: int) -> Iterator:
    """As `map`, a few items ahead. The threads end with the items, so a fork loses none."""
    items = iter(items)
    first = list(islice(items, 2 * n_threads))
    if n_threads == 1 or len(first) < 2:
        yield from map(work, chain(first, items))
        return
    with ThreadPoolExecutor(n_threads) as pool:
        running = deque(pool.submit(work, item) for item in first)
        while running:
            result = running.popleft().result()
            running.extend(pool.submit(work, item) for item in islice(items, 1))
            yield result

"""How much a device reads in one pass, and keeping a GPU at work while the host is busy."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

import torch

from ...batching.protocol import PassHalved
from ..encoders.base import Encoder

_Batch = TypeVar("_Batch")
_Result = TypeVar("_Result")
# Larger passes read no faster, and glibc's heap grows to several times the tensors of one. In
# training, each pass also goes over all the gradients, so a usual update should fit in one.
_CPU_PIECES, _CPU_TRAINING_PIECES = 768, 2048
_FEWEST_PIECES, _MOST_PIECES = 512, 2**17
_N_AHEAD = 2  # passes that a GPU is given before the first is waited for
_MEMORY_SHARE = 0.125  # of a card's, for one pass: others run ahead, or in other processes
_WORKING_STATES = 20  # as wide as the encoder: what a piece needs beside each layer's result


class PassSize:
    """In padded pieces. No result depends on it."""

    def __init__(self) -> None:
        self._n_halvings = 0

    def of(self, encoder: Encoder, device: torch.device) -> int:
        return max(_fitting_pieces(encoder, device) >> self._n_halvings, _FEWEST_PIECES)

    @contextmanager
    def halving(self, encoder: Encoder, device: torch.device) -> Iterator[None]:
        """If the device runs out of memory, raise `PassHalved`, unless no pass can be smaller."""
        try:
            yield
        except torch.OutOfMemoryError:
            if self.of(encoder, device) == _FEWEST_PIECES:
                raise
            self._n_halvings += 1
            raise PassHalved from None


def _fitting_pieces(encoder: Encoder, device: torch.device) -> int:
    if device.type != "cuda":
        return _CPU_TRAINING_PIECES if encoder.training else _CPU_PIECES
    memory = torch.cuda.get_device_properties(device).total_memory
    piece_bytes = 4 * encoder.width * (encoder.n_layers + _WORKING_STATES)
    return min(int(_MEMORY_SHARE * memory / piece_bytes), _MOST_PIECES)


def run_ahead(
    start: Callable[[_Batch], Callable[[], _Result]], batches: Iterable[_Batch]
) -> Iterator[_Result]:
    """As `map`, but the first batches are started before this returns.

    start: queues a batch's work on the device, and returns the function that waits for the result.
    """
    waiting = iter(batches)
    running = deque(map(start, islice(waiting, _N_AHEAD)))

    def results() -> Iterator[_Result]:
        try:
            while running:
                result = running.popleft()()
                running.extend(map(start, islice(waiting, 1)))
                yield result
        finally:
            running.clear()  # whose memory a second try needs

    return results()

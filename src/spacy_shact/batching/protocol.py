"""All that the pipeline knows of a model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy
import torch
from spacy.language import Language
from spacy.tokens import Doc

from ..errors import ShactError
from ..models.base.batch import Batch, Candidates
from .wordpieces import Pieces

PRECISIONS = ["fp32", "bf16", "int8", "fp16"]


class DamagedWeights(ShactError):
    """A saved model is not as it was written."""


@dataclass(frozen=True)
class Traits:
    """What a model with weights asks of its batches, and what it gives."""

    device: torch.device
    capacity: int  # how many pieces of text fit a window
    context: int  # how many pieces of neighbouring text it wants on each side
    prefix: list[int]  # the special pieces that open and close a window
    suffix: list[int]
    vector_width: int  # above zero if batches must carry static vectors
    has_tree: bool
    has_gaps: bool  # whether it looks for mentions with gaps
    n_known_labels: int  # the others were added later, and score zero until training goes on


@dataclass
class Reading:
    """Some Docs as the encoder takes them."""

    pieces: list[Pieces]
    shared_states: torch.Tensor | None = None


@runtime_checkable
class SpanFinder(Protocol):
    def traits(self) -> Traits:
        """Refuses, with the cure, if the model has no weights yet."""

    def attach(self, nlp: Language, run: Callable[["SpanFinder", list[Doc]], object]) -> None:
        """nlp: where a shared transformer may stand. run: what Thinc's `predict` is to do."""

    def build(self, labels: Sequence[str], vector_width: int) -> None:
        """Load the encoder, and give everything else new weights."""

    def grow(self, labels: Sequence[str]) -> None:
        """Make room for the labels at the end of the list. Does nothing before `build`."""

    def expect_gaps(self) -> None:
        """Make room for mentions with gaps, if the architecture can learn them."""

    def split(self, words: list[str]) -> Pieces: ...

    def read(
        self, docs: list[Doc], words: list[list[str]], tokens: list[numpy.ndarray], is_train: bool
    ) -> AbstractContextManager[Reading]:
        """Open Docs for any number of batches.

        words, tokens: per Doc, the text and the token index of each word.
        """

    def find(self, batches: Iterable[Batch], precision: str) -> Iterator[Candidates]: ...

    def learn(self, batches: Iterable[Batch], *, weight: float, dropout: float) -> float:
        """Add the gradient of `weight` times the batches' loss. RETURNS that product."""

    def copy(self) -> "SpanFinder": ...

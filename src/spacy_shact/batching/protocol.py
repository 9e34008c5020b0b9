"""All that the pipeline knows of a model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self, get_args, runtime_checkable

from numpy import ndarray
from spacy.language import Language
from spacy.tokens import Doc

from ..errors import ShactError
from .arrays import BatchArrays, Candidates, MentionArrays
from .schema import Schema
from .wordpieces import Pieces

Precision = Literal["auto", "fp32", "bf16", "int8", "fp16"]
PRECISIONS = list(get_args(Precision))


class DamagedWeights(ShactError):
    """A saved model is not as it was written."""


class PassHalved(Exception):
    """The device ran out of memory. Start again, with the model's new `Traits.pass_pieces`."""


@dataclass(frozen=True)
class Traits:
    """What a model with weights asks of its batches, and what it gives."""

    pass_pieces: int  # padded pieces in one batch, which bounds its working memory
    capacity: int  # how many pieces of text fit a window
    context: int  # how many pieces of neighbouring text it wants on each side
    prefix: list[int]  # the special pieces that open and close a window
    suffix: list[int]
    vector_width: int  # above zero if batches must carry static vectors
    has_tree: bool
    has_discontinuous: bool
    has_details: bool  # whether it gives attributes or relations
    n_known_labels: int  # the others were added later, and score zero until training goes on
    is_trained: bool
    grows_heads: bool = False  # whether it can learn discontinuous mentions and details at all
    runs_ahead: bool = False  # whether `find` sets a device to work, and returns at once


class Predictor(Protocol):
    """What predicting needs. An exported model is no more than this."""

    def traits(self) -> Traits:
        """Refuses, with the cure, if the model has no weights yet."""

    def split(self, words: list[str]) -> Pieces: ...

    def read(
        self, docs: list[Doc], words: list[list[str]], tokens: list[ndarray], is_train: bool
    ) -> AbstractContextManager[list[Pieces]]:
        """Open Docs for any number of batches.

        words, tokens: per Doc, the text and the token index of each word.
        """

    def find(self, batches: Iterable[BatchArrays], precision: str) -> Iterator[Candidates]: ...

    def describe(self, word_states: Any, mentions: MentionArrays) -> tuple[ndarray, ndarray]:
        """RETURNS logits (n_mentions, n_attribute_values) and (n_pairs, n_relation_labels)."""


@runtime_checkable
class SpanFinder(Predictor, Protocol):
    """A model that can also be trained."""

    def attach(self, nlp: Language, run: Callable[["SpanFinder", list[Doc]], object]) -> None:
        """nlp: where a shared transformer may stand. run: what Thinc's `predict` is to do."""

    def build(self, labels: Sequence[str], vector_width: int) -> None:
        """Load the encoder, and give everything else new weights."""

    def credit(self, nlp: Language) -> None:
        """Name the data that its first weights owe credit to, in the pipeline's meta."""

    def grow(self, schema: Schema, *, discontinuous: bool = False) -> None:
        """Make room for what the schema has gained, and for discontinuous mentions if asked.

        Does nothing before `build`.
        """

    def learn(self, batches: Iterable[BatchArrays], *, weight: float, dropout: float) -> float:
        """Add the gradient of `weight` times the batches' loss. RETURNS that product."""

    def imitate(
        self, original: Self, batches: Iterable[BatchArrays], labels: ndarray, *, weight: float
    ) -> float:
        """The same, for a loss that needs no gold: how far it has moved from a copy of itself.

        labels (n_kept,): the numbers of those whose scores must not move.
        """

    def vocabulary(self) -> list[str]:
        """The texts of the encoder's pieces, roughly by frequency. A listener has none."""

    def copy(self) -> "SpanFinder": ...

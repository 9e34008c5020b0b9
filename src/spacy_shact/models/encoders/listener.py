"""A shared `transformer` component as the source of states."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy
import torch
from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import Model, chain, to_numpy, torch2xp, xp2torch
from torch import Tensor

from ...errors import ShactError
from ..base.batch import Batch
from ..base.device import upload
from .base import Encoded, Encoder
from .loading import refuse_custom_code

_NEEDS_ALL_LAYERS = (
    "The tree reads every layer of the shared transformer. Put the 'transformer' component "
    "before this one, and set output_hidden_states = true under "
    "[components.transformer.model.transformer_config]."
)
# (n_words, n_layers + 1, width): the states of the Docs that `Listener.open` has open. Threads
# share one pipeline, so each has its own.
_WORD_STATES: ContextVar[Tensor] = ContextVar("word_states")


class Shared(Encoder):
    """Looks states up in the table of the open Docs, where a word is one piece."""

    def __init__(self, width: int, n_layers: int) -> None:
        super().__init__()
        self.width, self.n_layers = width, n_layers
        self.capacity = 512  # in words: the transformer owns the windows, this bounds a tree
        self.prefix, self.suffix = [], []

    def describe(self) -> dict[str, Any]:
        return {"width": self.width, "n_layers": self.n_layers}

    def forward(self, batch: Batch, n_memory_layers: int = 0) -> Encoded:
        return Encoded(list(_WORD_STATES.get().index_select(0, batch.piece_ids).unbind(1)))


def listening_layer(upstream: str) -> Model:
    from spacy_transformers.layers import TransformerListener

    return TransformerListener(upstream_name=upstream)


def own_layer(transformer: Model) -> Model:
    """What `nlp.replace_listeners` puts in a listener's place."""
    from spacy_transformers.layers.split_trf import split_trf_batch

    return chain(transformer, split_trf_batch())


class _Tap:
    """A forward hook that changes nothing, and keeps a training pass's layers but the last.
    spacy-transformers takes a gradient for that one only, and the tree reads all."""

    def __init__(self) -> None:
        self.layers: tuple[Tensor, ...] = ()

    def __call__(self, module: Any, inputs: Any, output: Any) -> None:
        layers = getattr(output, "hidden_states", None) or ()
        self.layers = tuple(layers[:-1]) if torch.is_grad_enabled() else ()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Tap, ()


class Listener:
    """Reads a spacy-transformers model: another component's, or its own after replacement."""

    def __init__(self, layer: Model, head_lr_scale: float = 1.0) -> None:
        self.layer, self.head_lr_scale = layer, head_lr_scale
        self._nlp: Callable[[], Language | None] = lambda: None
        self._upstream: Callable[[], Any] = lambda: None
        self._tap = _Tap()
        self._tapped: Callable[[], Any] = lambda: None

    def __reduce__(self) -> tuple[Any, ...]:
        return Listener, (self.layer, self.head_lr_scale)

    def attach(self, nlp: Language) -> None:
        self._nlp = weakref.ref(nlp)
        # spacy-transformers has no setting that keeps out the Hub's kernels, which are code. Its
        # `initialize` comes before ours, and would fetch them, so its loading is the only place.
        others: list[Any] = [getattr(pipe, "model", None) for _, pipe in nlp.components]
        for model in self.layer.layers + others:
            if setter := getattr(model, "attrs", {}).get("set_transformer"):
                model.attrs["set_transformer"] = partial(_set_without_hub_kernels, setter)

    def transformer(self) -> Any:
        """RETURNS the Thinc model that the states come from, if it is known."""
        if self.layer.layers:
            return self.layer.layers[0]
        for _, pipe in getattr(self._nlp(), "components", []):
            if self.layer in getattr(pipe, "listeners", []):
                self._upstream = weakref.ref(pipe)  # a sourced component outlives its nlp
        return getattr(self._upstream(), "model", None)

    def load(self) -> Shared:
        transformer = self.transformer()
        if self.layer.layers:
            transformer.initialize()
        config = getattr(getattr(transformer, "transformer", None), "config", None)
        if config is None or not config.output_hidden_states:
            raise ShactError(_NEEDS_ALL_LAYERS)
        refuse_custom_code(transformer.attrs["name"], config.to_dict())
        self._set_tap()
        return Shared(config.hidden_size, config.num_hidden_layers)

    def restore(self, description: dict[str, Any]) -> Shared:
        self._set_tap()
        return Shared(**description)

    def _set_tap(self) -> None:
        module = getattr(self.transformer(), "transformer", None)
        if module is not None and module is not self._tapped():
            _refuse_hub_kernels(module)
            module.register_forward_hook(self._tap)
            self._tapped = weakref.ref(module)

    def _read(self, docs: list[Doc], is_train: bool) -> tuple[Any, Callable]:
        """If the transformer has not seen the Docs, as in `spacy debug model`, it does so now."""
        if self.layer.layers or all(doc._.trf_data is not None for doc in docs):
            return self.layer(docs, is_train)
        with suppress(ValueError):
            if is_train and self.layer.verify_inputs(docs):  # type: ignore[attr-defined]
                return self.layer(docs, is_train)
        if (transformer := self.transformer()) is None:
            raise ShactError(_NEEDS_ALL_LAYERS)
        return transformer.predict(docs).doc_data, lambda gradient: []

    @contextmanager
    def open(
        self,
        docs: list[Doc],
        word_tokens: list[numpy.ndarray],
        is_train: bool,
        device: torch.device,
    ) -> Iterator[Callable[[], None]]:
        """Within the block, `Shared` has these Docs' states. Yields what hands the transformer the
        gradient of all batches, which it expects exactly once in an update."""
        table, send_gradient = self._listen(docs, word_tokens, is_train, device)
        token = _WORD_STATES.set(table)
        try:
            yield send_gradient
        finally:
            _WORD_STATES.reset(token)

    def _listen(
        self,
        docs: list[Doc],
        word_tokens: list[numpy.ndarray],
        is_train: bool,
        device: torch.device,
    ) -> tuple[Tensor, Callable[[], None]]:
        """Average the pieces of each word, for Docs that hold at least one word.

        word_tokens: per Doc, the token index of each word.
        device: the network's. Thinc's own is set per thread.
        RETURNS a table (n_words, n_layers + 1, width), and a callback that hands the
            gradient that the table has gathered to the transformer.
        """
        if is_train:
            self._set_tap()
        outputs, backprop = self._read(docs, is_train)
        tapped, self._tap.layers = self._tap.layers, ()
        tables, links = [], {}
        for i, (data, tokens) in enumerate(zip(outputs, word_tokens, strict=True)):
            if not len(tokens):
                continue
            if "hidden_states" not in data.model_output:
                raise ShactError(_NEEDS_ALL_LAYERS)
            layers = [*data.model_output["hidden_states"][:-1], data.tensors[0]]
            states = torch.stack([xp2torch(x, device=device).flatten(0, 1) for x in layers], dim=1)
            piece, word, share = _links(data.align, tokens, device)
            table = states.new_zeros((len(tokens), *states.shape[1:]), dtype=torch.float32)
            tables.append(table.index_add(0, word, states[piece] * share[:, None, None]))
            links[i] = (piece, word, share)
        shared = torch.cat(tables).requires_grad_(is_train)

        def spread(layer: int) -> list[Tensor | None]:
            gradient = torch.zeros_like(shared) if shared.grad is None else shared.grad
            by_doc = gradient[:, layer].split([len(tokens) for tokens in word_tokens])
            return [_to_pieces(data, by_doc[i], links.get(i)) for i, data in enumerate(outputs)]

        def send_gradient() -> None:
            for layer, states in enumerate(tapped):
                if states.requires_grad:
                    parts = [part for part in spread(layer) if part is not None]
                    _add_to_gradient(states, torch.cat(parts))
            backprop(list(map(_as_data, outputs, spread(-1))))

        return shared, send_gradient


def _add_to_gradient(states: Tensor, ours: Tensor) -> None:
    """In the backward pass that the transformer is about to run."""
    if states.shape != ours.shape:
        raise ShactError(
            f"The shared transformer last ran on states of shape {tuple(states.shape)}, and the "
            f"Docs of this update have {tuple(ours.shape)}, so it cannot get their gradient. "
            "Update both components on the same examples, as `nlp.update` does."
        )
    states.register_hook(lambda theirs: theirs + ours.to(theirs.dtype))


def _set_without_hub_kernels(setter: Callable, model: Model, loaded: Any) -> None:
    _refuse_hub_kernels(loaded.transformer)
    setter(model, loaded)


def _refuse_hub_kernels(module: Any) -> None:
    """On CUDA, transformers would fetch kernels from the Hub at each switch to training."""
    if getattr(module, "use_kernels", False):
        device = module.device
        module.cpu().use_kernels = False  # which only works on the kinds of device that it knows
        module.to(device)


def _links(align: Any, tokens: numpy.ndarray, device: torch.device) -> tuple[Tensor, ...]:
    """RETURNS, per link between a word and a piece: the piece, the word, and its weight."""
    counts = to_numpy(align.lengths)
    word_of_token = numpy.full(len(counts), -1)
    word_of_token[tokens] = numpy.arange(len(tokens))
    word, count = word_of_token.repeat(counts), counts.repeat(counts).astype(numpy.float32)
    piece = to_numpy(align.dataXd).astype(numpy.int64).ravel()
    return tuple(upload(part[word >= 0], device) for part in (piece, word, 1 / count))


def _to_pieces(data: Any, d_words: Tensor, links: tuple[Tensor, ...] | None) -> Tensor | None:
    """Spread a gradient (n_words, width) over the pieces of `data`, if it has any."""
    if not data.tensors:
        return None
    d_pieces = d_words.new_zeros(data.tensors[0].shape)
    if links is not None:
        piece, word, share = links
        d_pieces.flatten(0, 1).index_add_(0, piece, d_words[word] * share[:, None])
    return d_pieces


def _as_data(data: Any, d_pieces: Tensor | None) -> Any:
    output = type(data.model_output)()
    if d_pieces is not None:
        output["last_hidden_state"] = torch2xp(d_pieces)
    return type(data)(wordpieces=data.wordpieces, model_output=output, align=data.align)

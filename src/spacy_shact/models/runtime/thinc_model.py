"""The one Thinc model that holds any architecture. It is the pipeline's `SpanFinder`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy
import srsly
from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import Model

from ...batching.arrays import BatchArrays, Candidates, MentionArrays
from ...batching.protocol import Reading, SpanFinder, Traits
from ...batching.wordpieces import Pieces
from ...errors import check_range
from ..adapter.weights import start_from_adapter
from ..encoders.base import Encoder
from ..encoders.listener import Listener, own_layer
from ..encoders.loading import EncoderSettings
from ..encoders.transformer import Pretrained
from ..heads.network import Network
from .optimizer import Warmup
from .precision import settle_precision
from .serialize import reading_saved
from .shim import NetworkShim
from .threads import run_on_free_cores


class SpanModel(Model):
    def __init__(
        self,
        build: Callable[[Encoder, int], Network],
        source: EncoderSettings | Listener,
        *,
        warmup: Warmup,
        context: int,
        mixed_precision: bool,
        grows_heads: bool,
        adapter: bool = False,
    ) -> None:
        """grows_heads: whether it can learn discontinuous mentions, attributes and relations.

        adapter: whether a new English model starts from the pretrained adapter, if that fits.
        """
        check_range("model.context", context, 0, 4096)
        super().__init__(
            "shact_spans",
            _forward,
            # spaCy links a listener to its transformer, or replaces it, by walking the layers.
            layers=[source.layer] if isinstance(source, Listener) else [],
            shims=[NetworkShim(build, source, warmup, mixed_precision)],
        )
        self._context, self.grows_heads = context, grows_heads
        self._uses_adapter, self._lang = adapter, ""
        self._run: Callable[[SpanFinder, list[Doc]], object] | None = None

    @property
    def shim(self) -> NetworkShim:
        return self.shims[0]  # type: ignore[return-value]

    @property
    def network(self) -> Network:
        return self.shim.network

    @property
    def _listener(self) -> Listener | None:
        source = self.shim.source
        if not isinstance(source, Listener):
            return None
        source.layer = self.layers[0]  # another one after nlp.replace_listeners()
        return source

    def traits(self) -> Traits:
        network, encoder = self.network, self.network.encoder
        return Traits(
            pass_pieces=16384 if self.shim.device.type == "cuda" else 2048,
            capacity=encoder.capacity,
            context=self._context,
            prefix=encoder.prefix,
            suffix=encoder.suffix,
            vector_width=network.vector_width,
            has_tree=network.has_tree,
            has_discontinuous=network.gap_finder is not None,
            has_details=network.details is not None,
            is_trained=self.shim.is_trained,
            n_known_labels=self.shim.n_known_labels,
        )

    def attach(self, nlp: Language, run: Callable[[SpanFinder, list[Doc]], object]) -> None:
        self._run, self._lang = run, nlp.lang or ""
        if listener := self._listener:
            listener.attach(nlp)

    def build(self, labels: Sequence[str], vector_width: int) -> None:
        self.shim.build((self._listener or self.shim.source).load(), vector_width, len(labels))
        if self._uses_adapter and self._lang == "en" and not self._listener:
            start_from_adapter(self.network)

    def grow(self, labels: Sequence[str]) -> None:
        if self.shim.is_built:
            self.shim.resize(len(labels))

    def expect_discontinuous(self) -> None:
        if self.grows_heads and self.network.gap_finder is None:
            self.shim.add_discontinuous_head()

    def expect_details(self, n_attribute_values: int, n_relation_labels: int) -> None:
        if self.grows_heads:
            self.shim.grow_details(n_attribute_values, n_relation_labels)

    def describe(
        self, word_states: Any, mentions: MentionArrays
    ) -> tuple[numpy.ndarray, numpy.ndarray]:
        return run_on_free_cores(lambda: self.shim.describe(word_states, mentions))

    def split(self, words: list[str], first_row: int = 0) -> Pieces:
        """first_row: where these words start in a listener's table."""
        encoder = self.network.encoder
        if isinstance(encoder, Pretrained):
            return encoder.split(words)
        offsets = numpy.arange(len(words) + 1)
        return Pieces(first_row + offsets[:-1], numpy.zeros_like(offsets[:-1]), offsets)

    @contextmanager
    def read(
        self, docs: list[Doc], words: list[list[str]], tokens: list[numpy.ndarray], is_train: bool
    ) -> Iterator[Reading]:
        """On leaving, a shared transformer gets the gradient of all batches, which it expects
        exactly once per update."""
        first_rows = numpy.cumsum([0, *map(len, words)]).tolist()
        reading = Reading([self.split(*pair) for pair in zip(words, first_rows, strict=False)])
        if (listener := self._listener) and first_rows[-1]:
            device = self.shim.device
            reading.shared_states, send_gradient = listener.listen(docs, tokens, is_train, device)
            yield reading
            if is_train:
                run_on_free_cores(send_gradient)
        else:
            yield reading

    def find(self, batches: Iterable[BatchArrays], precision: str) -> Iterator[Candidates]:
        precision = settle_precision(precision, self.shim.device)
        return (run_on_free_cores(partial(self.shim.infer, batch, precision)) for batch in batches)

    def learn(self, batches: Iterable[BatchArrays], *, weight: float, dropout: float) -> float:
        passes = (partial(self.shim.add_gradient, batch, weight, dropout) for batch in batches)
        return float(sum(map(run_on_free_cores, passes), 0.0))

    def from_bytes(self, bytes_data: bytes) -> "SpanModel":
        with reading_saved():
            message: Any = srsly.msgpack_loads(bytes_data)
            parts = {name: message[name] for name in ("nodes", "attrs", "params", "shims")}
            parts["attrs"][0] = {}  # earlier formats have one that nothing reads
        return self.from_dict(parts)  # type: ignore[return-value]

    def copy(self) -> "SpanModel":
        """Thinc's own would be a plain Model. A shared transformer is copied too."""
        source = self._listener or self.shim.source
        if isinstance(source, Listener):
            shared = source.transformer()
            layer = source.layer.copy() if shared is None else own_layer(shared.copy())
            source = Listener(layer, source.head_lr_scale)
        copy = SpanModel(
            self.shim.builder,
            source,
            warmup=self.shim.warmup,
            context=self._context,
            mixed_precision=self.shim.mixed_precision,
            grows_heads=self.grows_heads,
            adapter=self._uses_adapter,
        )
        copy.shim.take_weights(self.shim)
        copy._run, copy._lang = self._run, self._lang
        return copy


def _forward(model: Any, docs: list[Doc], is_train: bool) -> tuple[Any, Callable]:
    """For Thinc's tools, such as `spacy debug model`. The component calls `find` and `learn`."""
    return model._run(model, docs), lambda gradient: []

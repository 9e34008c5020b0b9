"""The one Thinc model that holds any architecture. It is the pipeline's `SpanFinder`."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from typing import Any

import numpy
import srsly
import torch
from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import Model, Ops, Optimizer, get_torch_default_device
from torch import Tensor, nn

from ...batching.arrays import BatchArrays, Candidates, MentionArrays
from ...batching.protocol import PassHalved, SpanFinder, Traits
from ...batching.schema import Schema
from ...batching.wordpieces import Pieces
from ...errors import ShactError, check_range
from ..adapter.weights import credit_adapter, start_from_adapter
from ..base.batch import Batch
from ..base.device import fetch
from ..base.fast_cpu_layers import use_fast_layers
from ..base.label_layer import LabelLayer
from ..encoders.base import Encoder
from ..encoders.listener import Listener, own_layer
from ..encoders.loading import EncoderSettings
from ..encoders.transformer import Pretrained
from ..heads.network import Network
from .optimizer import Key, Learner, Warmup, step, swapped
from .passes import PassSize, run_ahead
from .precision import convert, has_fast_bf16, running_in, settle_precision
from .serialize import Saved, reading_saved
from .threads import run_on_free_cores


class SpanModel(Model):
    """It owns its torch network itself. Thinc's PyTorch shim has one learning rate, ignores the
    optimizer's averages, and switches to training mode after each prediction, under other threads.
    """

    def __init__(
        self,
        builder: Callable[[Encoder, int], Network],
        source: EncoderSettings | Listener,
        *,
        warmup: Warmup,
        context: int,
        mixed_precision: bool,
        grows_heads: bool,
        adapter: bool = False,
    ) -> None:
        """adapter: whether a new English model starts from the pretrained adapter, if that fits."""
        check_range("model.context", context, 0, 4096)
        # spaCy links a listener to its transformer, or replaces it, by walking the layers.
        layers = [source.layer] if isinstance(source, Listener) else []
        super().__init__("shact_spans", _forward, layers=layers)
        self.builder, self.source, self.warmup = builder, source, warmup
        self.mixed_precision, self.grows_heads = mixed_precision, grows_heads
        self._context, self._uses_adapter, self._lang = context, adapter, ""
        self._run: Callable[[SpanFinder, list[Doc]], object] | None = None
        self._network: Network | None = None
        self._converted: dict[str, Network] = {}  # by precision, until the weights change
        self._pass_size = PassSize()

    @property
    def network(self) -> Network:
        if self._network is None:
            raise ShactError(
                "The shact_spans component has no weights yet. Train it with `spacy train`, "
                "or call nlp.initialize() before running or updating it."
            )
        return self._network

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    @property
    def _listener(self) -> Listener | None:
        if not isinstance(self.source, Listener):
            return None
        self.source.layer = self.layers[0]  # another one after nlp.replace_listeners()
        return self.source

    def traits(self) -> Traits:
        network, encoder, device = self.network, self.network.encoder, self.device
        return Traits(
            pass_pieces=self._pass_size.of(encoder, device),
            capacity=encoder.capacity,
            context=0 if self._listener else self._context,  # a shared transformer has its own
            prefix=encoder.prefix,
            suffix=encoder.suffix,
            vector_width=network.vector_width,
            has_tree=network.has_tree,
            has_discontinuous=network.gap_finder is not None,
            has_details=network.details is not None,
            is_trained=network.n_updates > 0,
            n_known_labels=network.n_known_labels,
            grows_heads=self.grows_heads,
            runs_ahead=device.type != "cpu" and not self._listener,
        )

    def attach(self, nlp: Language, run: Callable[[SpanFinder, list[Doc]], object]) -> None:
        self._run, self._lang = run, nlp.lang or ""
        if listener := self._listener:
            listener.attach(nlp)

    def build(self, labels: Sequence[str], vector_width: int) -> None:
        network = self.builder((self._listener or self.source).load(), vector_width)
        network.resize(len(labels), n_known=len(labels))
        self._set_network(network, get_torch_default_device())
        if self._uses_adapter and self._lang == "en" and not self._listener:
            start_from_adapter(self.network)

    def credit(self, nlp: Language) -> None:
        if self._network is not None:
            credit_adapter(nlp, self._network)

    def grow(self, schema: Schema, *, discontinuous: bool = False) -> None:
        if (network := self._network) is None:
            return
        device = self.device
        if self.grows_heads:
            network.grow_heads(
                discontinuous, len(schema.attribute_values), len(schema.relation_labels)
            )
        network.resize(len(schema.labels), network.n_known_labels)
        self._set_network(network, device)

    def _set_network(self, network: Network, device: torch.device) -> None:
        """For a network that is new, or has new parts."""
        use_fast_layers(network.to(device))
        self._network, self._converted = network.eval(), {}

    def split(self, words: list[str], first_row: int = 0) -> Pieces:
        """first_row: where these words start in a listener's table."""
        encoder = self.network.encoder
        if isinstance(encoder, Pretrained):
            return encoder.split(words)
        offsets = numpy.arange(len(words) + 1)
        return Pieces(first_row + offsets[:-1], numpy.zeros_like(offsets[:-1]), offsets)

    def vocabulary(self) -> list[str]:
        from tokenizers import Tokenizer

        if self._listener:
            return []
        tokenizer = Tokenizer.from_str(self.network.encoder.describe()["tokenizer"])
        texts = tokenizer.decode_batch([[i] for i in range(tokenizer.get_vocab_size())])
        return [text.strip().removeprefix("##") for text in texts]

    @contextmanager
    def read(
        self, docs: list[Doc], words: list[list[str]], tokens: list[numpy.ndarray], is_train: bool
    ) -> Iterator[list[Pieces]]:
        """On leaving, a shared transformer gets the gradient of all batches."""
        first_rows = numpy.cumsum([0, *map(len, words)]).tolist()
        pieces = [self.split(*pair) for pair in zip(words, first_rows, strict=False)]
        if (listener := self._listener) and first_rows[-1]:
            with listener.open(docs, tokens, is_train, self.device) as send_gradient:
                yield pieces
                if is_train:
                    run_on_free_cores(send_gradient)
        else:
            yield pieces

    def find(self, batches: Iterable[BatchArrays], precision: str) -> Iterator[Candidates]:
        start = partial(self._start, settle_precision(precision, self.device, self.network.encoder))
        if self.traits().runs_ahead:
            return run_ahead(start, batches)
        return (run_on_free_cores(lambda: start(batch)()) for batch in batches)  # noqa: B023

    def _start(self, precision: str, arrays: BatchArrays) -> Callable[[], Candidates]:
        """Run the encoder, which never waits for the device. RETURNS the rest of the pass."""
        device, converted = self.device, self._converted
        if precision not in converted:
            converted[precision] = convert(self.network, precision)
        network = converted[precision]

        def infer(step: Callable, *arguments: Any) -> Any:
            halving = self._pass_size.halving(network.encoder, device)
            with halving, torch.inference_mode(), running_in(precision, device):
                return step(*arguments)

        batch = infer(Batch.from_arrays, arrays, device)
        return partial(infer, network.predict, batch, infer(network.encode, batch))

    def describe(
        self, word_states: Any, mentions: MentionArrays
    ) -> tuple[numpy.ndarray, numpy.ndarray]:
        head = self.network.details
        assert head is not None
        with torch.inference_mode():
            logits = run_on_free_cores(partial(head.describe, word_states, mentions))
            attributes, relations = fetch(*logits)
        return attributes, relations

    def learn(self, batches: Iterable[BatchArrays], *, weight: float, dropout: float) -> float:
        for module in self.network.modules():
            if isinstance(module, nn.Dropout):
                module.p = dropout
        self.network.train()  # for the backward pass too, where a classifier may recompute states
        try:
            with self._pass_size.halving(self.network.encoder, self.device):
                return self._backpropagate(self.network.loss, batches, weight)
        except PassHalved:
            self.network.zero_grad()  # the update starts again
            raise
        finally:
            self.network.eval()

    def imitate(
        self, original: Any, batches: Iterable[BatchArrays], labels: numpy.ndarray, *, weight: float
    ) -> float:
        # Without dropout, so that a model which has not changed gets no gradient.
        drift = partial(self.network.drift, original=original.network, labels=labels)
        with self._pass_size.halving(self.network.encoder, self.device):
            return self._backpropagate(drift, batches, weight)

    def _backpropagate(
        self, loss_of: Callable[[Batch], Tensor], batches: Iterable[BatchArrays], weight: float
    ) -> float:
        device = self.device
        # bfloat16 has the range of float32, so gradients can add up without a scaler.
        precision = "bf16" if self.mixed_precision and has_fast_bf16(device) else "fp32"

        def add_gradient(arrays: BatchArrays) -> Tensor:
            with running_in(precision, device):
                loss = loss_of(Batch.from_arrays(arrays, device)) * weight
            if loss.requires_grad:
                with running_in("fp32", device):
                    loss.backward()
            return loss.detach()  # left on the device, which is waited for only once

        return float(sum(run_on_free_cores(partial(add_gradient, batch)) for batch in batches))

    def finish_update(self, optimizer: Optimizer) -> None:
        n_updates = optimizer.nr_update[self.id, "updates"]  # with this optimizer
        learners = [
            Learner(key, parameter, self._lr_scale(name, n_updates))
            for key, name, parameter in self._parameters()
            if parameter.grad is not None
        ]
        if learners:
            run_on_free_cores(partial(step, optimizer, learners))
            optimizer.nr_update[self.id, "updates"] += 1
            self.network.count_update()
            self._converted = {}
        super().finish_update(optimizer)  # for the transformer that has replaced a listener

    def _lr_scale(self, name: str, n_updates: int) -> float:
        """RETURNS the share of the optimizer's rate at which this parameter now learns."""
        is_encoder = name.startswith("encoder.model.")
        is_label = isinstance(self.network.get_submodule(name.rpartition(".")[0]), LabelLayer)
        if isinstance(self.source, Listener):
            scale = self.source.head_lr_scale
        else:
            scale = self.source.lr_scale if is_encoder else 1.0
        is_fine_tuning = self.network.n_updates > n_updates
        return scale * self.warmup.share(n_updates, is_fine_tuning, is_encoder, is_label)

    @property
    def optimizer_keys(self) -> list[Key]:
        """All under which an optimizer keeps something of this model."""
        return [(self.id, "updates"), *(key for key, _, _ in self._parameters())]

    def _parameters(self) -> Iterator[tuple[Key, str, nn.Parameter]]:
        for name, parameter in self._network.named_parameters() if self._network else []:
            # With the size in the key, a layer that has grown gets new optimizer state.
            yield (self.id, f"{name}/{parameter.numel()}"), name, parameter

    @contextmanager
    def use_params(self, params: dict[Any, Any]) -> Iterator[None]:
        own = [(p, params[key]) for key, _, p in self._parameters() if key in params]
        self._converted = {}
        try:
            with super().use_params(params), swapped(own):
                yield
        finally:
            self._converted = {}

    def _to_ops(self, ops: Ops) -> None:
        """What `to_cpu` and `to_gpu` call."""
        super()._to_ops(ops)
        if self._network is not None:
            self._network.to("cpu" if ops.device_type == "cpu" else f"cuda:{ops.device_id}")
            self._converted = {}

    def to_dict(self) -> dict[str, Any]:
        """The network is saved where Thinc would save a shim."""
        message = super().to_dict()
        saved = self._network and Saved.of(self._network).to_bytes()
        message["shims"][0] = [saved or srsly.msgpack_dumps({})]
        return message

    def from_dict(self, msg: dict[str, Any]) -> "SpanModel":
        with reading_saved():
            (own,), *others = msg["shims"]
            # Earlier formats have an attribute that nothing reads.
            parts = {"attrs": [{}, *msg["attrs"][1:]], "shims": [[], *others]}
            parts |= {name: msg[name] for name in ("nodes", "params")}
        super().from_dict(parts)
        if (saved := Saved.from_bytes(own)) is not None:
            network = self.builder(self.source.restore(saved.encoder), saved.vector_width)
            saved.restore(network)
            self._set_network(network, get_torch_default_device())
        return self

    def from_bytes(self, bytes_data: bytes) -> "SpanModel":
        with reading_saved():
            message: Any = srsly.msgpack_loads(bytes_data)
        return self.from_dict(message)

    def copy(self) -> "SpanModel":
        """Thinc's own would be a plain Model. A shared transformer is copied too."""
        source = self._listener or self.source
        if isinstance(source, Listener):
            shared = source.transformer()
            layer = source.layer.copy() if shared is None else own_layer(shared.copy())
            source = Listener(layer, source.head_lr_scale)
        copy = SpanModel(
            self.builder,
            source,
            warmup=self.warmup,
            context=self._context,
            mixed_precision=self.mixed_precision,
            grows_heads=self.grows_heads,
            adapter=self._uses_adapter,
        )
        copy._network, copy._run, copy._lang = deepcopy(self._network), self._run, self._lang
        return copy

    def __getstate__(self) -> tuple[dict[str, Any], dict[str, Any]]:
        # The network goes as bytes. multiprocessing would send each tensor as a file descriptor,
        # of which forkserver allows fewer than a large encoder has tensors.
        own = {**vars(self), "_network": pickle.dumps(self._network), "_converted": {}}
        return own, {name: getattr(self, name) for name in Model.__slots__}

    def __setstate__(self, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
        own, thincs = state
        for name, value in {**own, **thincs, "_network": pickle.loads(own["_network"])}.items():
            setattr(self, name, value)


def _forward(model: Any, docs: list[Doc], is_train: bool) -> tuple[Any, Callable]:
    """For Thinc's tools, such as `spacy debug model`. The component calls `find` and `learn`."""
    return model._run(model, docs), lambda gradient: []

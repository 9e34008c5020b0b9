"""Owns a network on Thinc's behalf."""

import contextlib
import pickle
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any

import numpy
import srsly
import torch
from thinc.api import Optimizer, Shim, get_torch_default_device
from torch import Tensor, nn

from ...batching.arrays import BatchArrays, Candidates, MentionArrays
from ...errors import ShactError
from ...spans.annotation import Retention
from ..base.batch import Batch
from ..base.device import fetch
from ..base.fast_cpu_layers import use_fast_layers
from ..base.label_layer import LabelLayer
from ..encoders.base import Encoder
from ..encoders.listener import Listener
from ..encoders.loading import EncoderSettings
from ..heads.details import DetailsHead
from ..heads.discontinuous import DiscontinuousHead
from ..heads.network import Network
from .optimizer import Key, Learner, Warmup, step, swapped
from .precision import convert, has_fast_bf16, running_in
from .retention import frozen_for, rate_share, stepping_rows
from .serialize import Saved, load_weights
from .threads import run_on_free_cores


class NetworkShim(Shim):
    """Thinc's PyTorch shim does not fit: it has one learning rate, ignores the optimiser's
    averages, and switches to training mode after each prediction, under other threads."""

    def __init__(
        self,
        build: Callable[[Encoder, int], Network],
        source: EncoderSettings | Listener,
        warmup: Warmup,
        mixed_precision: bool,
    ) -> None:
        super().__init__(None)
        self.builder, self.mixed_precision = build, mixed_precision
        self.source, self.warmup = source, warmup
        self._step = self._n_labels = self.n_known_labels = 0
        self._retention: Retention | None = None  # of the gradients that wait for their step
        self._converted: dict[str, Network] = {}  # by precision, until the weights change

    @property
    def is_built(self) -> bool:
        return self._model is not None

    @property
    def network(self) -> Network:
        if self._model is None:
            raise ShactError(
                "The shact_spans component has no weights yet. Train it with `spacy train`, "
                "or call nlp.initialize() before running or updating it."
            )
        return self._model

    @property
    def is_trained(self) -> bool:
        return self._step > 0

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def build(self, encoder: Encoder, vector_width: int, n_labels: int) -> None:
        self._model = self.builder(encoder, vector_width).to(get_torch_default_device()).eval()
        use_fast_layers(self._model)
        self._step, self.n_known_labels = 0, n_labels
        self.resize(n_labels)

    def add_discontinuous_head(self) -> None:
        finder = DiscontinuousHead(self.network.encoder.width).to(self.device).eval()
        use_fast_layers(finder)
        self.network.gap_finder = finder
        self.resize(self._n_labels)

    def grow_details(self, n_attribute_values: int, n_relation_labels: int) -> None:
        if self.network.details is None:
            self.network.details = DetailsHead(self.network.encoder.width).to(self.device).eval()
            use_fast_layers(self.network.details)
        self.network.details.grow(n_attribute_values, n_relation_labels)
        self._converted = {}

    def describe(self, states: Any, mentions: MentionArrays) -> tuple[numpy.ndarray, numpy.ndarray]:
        assert self.network.details is not None
        with torch.inference_mode():
            attributes, relations = fetch(*self.network.details.describe(states, mentions))
        return attributes, relations

    def take_weights(self, other: "NetworkShim") -> None:
        self._model = deepcopy(other._model)
        self._step, self._n_labels = other._step, other._n_labels
        self.n_known_labels = other.n_known_labels

    def resize(self, n_labels: int) -> None:
        self.network.resize(n_labels, self.n_known_labels)
        self._n_labels, self._converted = n_labels, {}

    def infer(self, arrays: BatchArrays, precision: str) -> Candidates:
        batch = Batch.from_arrays(arrays, self.device)
        converted = self._converted
        if precision not in converted:
            converted[precision] = convert(self.network, precision)
        with torch.inference_mode(), running_in(precision, self.device):
            return converted[precision].predict(batch)

    def add_gradient(self, arrays: BatchArrays, weight: float, dropout: float) -> Tensor:
        """RETURNS the batch's loss times `weight`, still on the device."""
        network, device = self.network, self.device
        batch = Batch.from_arrays(arrays, device)
        for module in network.modules():
            if isinstance(module, nn.Dropout):
                module.p = dropout
        # bfloat16 has the range of float32, so gradients can add up without a scaler.
        precision = "bf16" if self.mixed_precision and has_fast_bf16(device) else "fp32"
        network.train()  # for the backward pass too, in which a classifier may recompute states
        self._retention = batch.targets.retention
        try:
            with frozen_for(network, self._retention):
                with running_in(precision, device):
                    loss = network.loss(batch, self._step) * weight
                if loss.requires_grad:
                    with running_in("fp32", device):
                        loss.backward()
        finally:
            network.eval()
        return loss.detach()

    def finish_update(self, optimizer: Optimizer) -> None:
        learning = [entry for entry in self._parameters() if entry[2].grad is not None]
        if not learning:
            return
        n_updates = optimizer.nr_update[self.id, "updates"]
        is_fine_tuning = self._step > n_updates

        def lr_scale(name: str) -> float:
            is_label = isinstance(self.network.get_submodule(name.rpartition(".")[0]), LabelLayer)
            is_encoder = name.startswith("encoder.model.")
            if isinstance(self.source, Listener):
                scale = self.source.head_lr_scale
            else:
                scale = self.source.lr_scale if is_encoder else 1.0
            scale *= rate_share(name, self._retention)
            return scale * self.warmup.share(n_updates, is_fine_tuning, is_encoder, is_label)

        learners = [Learner(key, p, lr_scale(name)) for key, name, p in learning]
        with stepping_rows(self.network, self._retention):
            run_on_free_cores(lambda: step(optimizer, learners))
        optimizer.nr_update[self.id, "updates"] += 1
        self._step += 1
        self._converted = {}
        if self.n_known_labels < self._n_labels:
            self.n_known_labels = self._n_labels
            self.resize(self._n_labels)

    def _parameters(self) -> Iterator[tuple[Key, str, nn.Parameter]]:
        for name, parameter in self.network.named_parameters() if self.is_built else []:
            # With the size in the key, a layer that has grown gets new optimiser state.
            yield (self.id, f"{name}/{parameter.numel()}"), name, parameter

    @contextlib.contextmanager
    def use_params(self, params: dict[Any, Any]) -> Iterator[None]:
        self._converted = {}
        try:
            with swapped([(p, params[key]) for key, _, p in self._parameters() if key in params]):
                yield
        finally:
            self._converted = {}

    def to_device(self, device_type: str, device_id: int) -> None:
        if self.is_built:
            self.network.to("cpu" if device_type == "cpu" else f"cuda:{device_id}")
            self._converted = {}

    def to_bytes(self) -> bytes:
        if not self.is_built:
            return srsly.msgpack_dumps({})
        network = self.network
        return Saved(
            encoder=network.encoder.describe(),
            vector_width=network.vector_width,
            n_labels=self._n_labels,
            n_known_labels=self.n_known_labels,
            step=self._step,
            weights=dict(network.named_parameters()),
            kept_weights=network.kept_weights(),
            extras={
                "has_gaps": network.gap_finder is not None,
                "details": network.details and network.details.sizes,
            },
        ).to_bytes()

    def from_bytes(self, data: bytes) -> "NetworkShim":
        if (saved := Saved.from_bytes(data)) is not None:
            self.build(self.source.restore(saved.encoder), saved.vector_width, saved.n_labels)
            self._step, self.n_known_labels = saved.step, saved.n_known_labels
            self.resize(saved.n_labels)
            if saved.extras.get("has_gaps"):
                self.add_discontinuous_head()
            if sizes := saved.extras.get("details"):
                self.grow_details(*sizes)
            load_weights(self.network, saved.weights)
            self.network.restore_kept_weights(saved.kept_weights)
        return self

    def __getstate__(self) -> dict[str, Any]:
        # As bytes. multiprocessing would send each tensor as a file descriptor, of which
        # forkserver allows fewer than a large encoder has tensors.
        return {**self.__dict__, "_model": pickle.dumps(self._model), "_converted": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _model=pickle.loads(state["_model"]))

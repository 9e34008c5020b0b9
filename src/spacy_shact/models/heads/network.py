"""What an architecture provides."""

from typing import Self

import numpy
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from ...batching.arrays import Candidates
from ..base.batch import Batch
from ..base.label_layer import LabelLayer
from ..encoders.base import Encoded, Encoder
from .attributes_relations import AttributeRelationHead
from .discontinuous import DiscontinuousHead

# Of distillation. On made-up text most scores are near zero, and at 1 would say little.
_TEMPERATURE = 3.0


class Network(nn.Module):
    """Gives spans, their scores per label, a loss and, if it has one, a tree.

    A subclass is built as `Subclass(encoder, vector_width)`: the second is the width
    of the pipeline's static vectors, zero if it has none.
    """

    encoder: Encoder
    has_tree: bool
    vector_width = 0  # above zero if batches must carry static vectors

    def __init__(self) -> None:
        super().__init__()
        # Each only once the gold has had its kind. The names are those of saved weights.
        self.gap_finder: DiscontinuousHead | None = None
        self.details: AttributeRelationHead | None = None
        self.n_updates = 0  # in all runs so far
        self.n_labels = self.n_known_labels = 0

    def predict(self, batch: Batch, encoded: Encoded | None = None) -> Candidates:
        """encoded: if the encoder has been run already."""
        encoded = encoded or self.encode(batch)
        found = self.find_spans(encoded, batch)
        if self.gap_finder is not None:
            found.paths = self.gap_finder.predict(encoded.layers[-1], batch)
        if self.details is not None:
            found.word_states = self.details.word_states(encoded.layers[-1], batch)
        return found

    def loss(self, batch: Batch) -> Tensor:
        """RETURNS the sum over the batch."""
        encoded = self.encode(batch)
        loss = self.span_loss(encoded, batch)
        if self.gap_finder is not None:
            # Through the encoder, this loss costs the continuous spans more than it gains.
            loss = loss + self.gap_finder.loss(encoded.layers[-1].detach(), batch)
        if self.details is not None and batch.targets.details:
            loss = loss + self.details.loss(encoded.layers[-1], batch, batch.targets.details)
        return loss

    def drift(self, batch: Batch, original: Self, labels: numpy.ndarray) -> Tensor:
        """The loss of distillation from the network as it was, summed over the batch's words.

        All heads read the encoder's last states, so holding those protects them all.
        labels (n_kept,): the numbers of those whose logits are held too.
        """
        with torch.no_grad():
            before = original.encode(batch)
        after = self.encode(batch)
        loss = self.span_drift(after, batch, original, before, batch.upload(labels))
        if after.layers:
            states, wanted = after.layers[-1].float(), before.layers[-1].float()
            variance = wanted.var(dim=0, correction=0).mean()  # encoders differ in scale
            error = mse_loss(states, wanted) / variance.clamp(min=1e-4)
            loss = loss + error * len(batch.first_pieces)
        return loss

    def encode(self, batch: Batch) -> Encoded:
        """Run the encoder, once for all heads."""
        raise NotImplementedError

    def find_spans(self, encoded: Encoded, batch: Batch) -> Candidates:
        raise NotImplementedError

    def span_loss(self, encoded: Encoded, batch: Batch) -> Tensor:
        raise NotImplementedError

    def span_drift(
        self, encoded: Encoded, batch: Batch, original: Self, before: Encoded, labels: Tensor
    ) -> Tensor:
        """The same for the spans. before: the original's states."""
        raise NotImplementedError

    def resize(self, n_labels: int, n_known: int) -> None:
        """n_known: how many of the labels may get a score."""
        self.n_labels, self.n_known_labels = n_labels, n_known
        for module in self.modules():
            if isinstance(module, LabelLayer):
                module.resize(n_labels, n_known)

    def grow_heads(
        self, discontinuous: bool, n_attribute_values: int = 0, n_relation_labels: int = 0
    ) -> None:
        """Add the heads, and their outputs, that are missing. `resize` must follow."""
        if discontinuous and self.gap_finder is None:
            self.gap_finder = DiscontinuousHead(self.encoder.width)
        if n_attribute_values or n_relation_labels:
            self.details = self.details or AttributeRelationHead(self.encoder.width)
            self.details.grow(n_attribute_values, n_relation_labels)

    def count_update(self) -> None:
        """From now on, the labels that were added get scores too."""
        self.n_updates += 1
        if self.n_known_labels < self.n_labels:
            self.resize(self.n_labels, n_known=self.n_labels)

    def kept_weights(self) -> dict[str, Tensor]:
        """RETURNS what training keeps beside the parameters, and a saved model must hold."""
        return {}

    def restore_kept_weights(self, weights: dict[str, Tensor]) -> None:
        pass


def logit_drift(logits: Tensor, wanted: Tensor, labels: Tensor) -> Tensor:
    """Distillation (Hinton et al. 2015) of these labels. logits, wanted (n_spans, n_labels)."""
    logits, wanted = (x.index_select(1, labels) / _TEMPERATURE for x in (logits, wanted))
    loss = binary_cross_entropy_with_logits(logits, wanted.sigmoid(), reduction="sum")
    return loss * _TEMPERATURE**2

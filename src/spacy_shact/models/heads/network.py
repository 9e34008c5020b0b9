"""What an architecture provides."""

from torch import Tensor, nn

from ...batching.arrays import Candidates
from ..base.batch import Batch
from ..base.label_layer import LabelLayer
from ..encoders.base import Encoded, Encoder
from .details import DetailsHead
from .discontinuous import DiscontinuousHead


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
        self.details: DetailsHead | None = None
        self.n_updates = 0  # in all runs so far
        self.n_labels = self.n_known_labels = 0

    def predict(self, batch: Batch) -> Candidates:
        encoded = self.encode(batch, None)
        found = self.find_spans(encoded, batch)
        if self.gap_finder is not None:
            found.trails = self.gap_finder.predict(encoded.layers[-1], batch)
        if self.details is not None:
            found.word_states = self.details.word_states(encoded.layers[-1], batch)
        return found

    def loss(self, batch: Batch, step: int) -> Tensor:
        """RETURNS the sum over the batch. `step` counts the updates so far."""
        encoded = self.encode(batch, step)
        loss = self.span_loss(encoded, batch, step)
        if self.gap_finder is not None:
            # Through the encoder, this loss costs the continuous spans more than it gains.
            loss = loss + self.gap_finder.loss(encoded.layers[-1].detach(), batch)
        if self.details is not None and batch.targets.details:
            loss = loss + self.details.loss(encoded.layers[-1], batch, batch.targets.details)
        return loss

    def encode(self, batch: Batch, step: int | None) -> Encoded:
        """Run the encoder, once for all heads. step: None outside training."""
        raise NotImplementedError

    def find_spans(self, encoded: Encoded, batch: Batch) -> Candidates:
        raise NotImplementedError

    def span_loss(self, encoded: Encoded, batch: Batch, step: int) -> Tensor:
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
            self.details = self.details or DetailsHead(self.encoder.width)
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

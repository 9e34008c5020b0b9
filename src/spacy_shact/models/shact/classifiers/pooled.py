"""The cheap classifier: a span's first, last and mean piece."""

from dataclasses import dataclass

import numpy
from torch import Tensor, nn
from torch.nn.functional import pad

from ...base.batch import Batch
from ...base.fast_cpu_layers import gelu
from ...base.label_layer import LabelLayer
from ...encoders.base import Encoded, Encoder


@dataclass
class Stage:
    """One round of a classifier's verdicts. Every round is trained; the last one counts."""

    rows: numpy.ndarray  # (n_scored,): which of the spans it looked at
    logits: Tensor  # (n_scored, n_labels)


class Classifier(nn.Module):
    n_memory_layers = 0  # how many top layers' keys and values it reads

    def forward(
        self,
        encoder: Encoder,
        encoded: Encoded,
        batch: Batch,
        spans: Tensor,
        keep: numpy.ndarray | bool = False,
    ) -> list[Stage]:
        """spans (n_spans, 2). keep (n_spans,): these must not be pruned."""
        raise NotImplementedError


class Pooled(Classifier):
    """Works on pieces, not words, so it matters little how a span was tokenised."""

    _N_LENGTH_BINS = 16

    def __init__(self, encoder: Encoder, *, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(encoder.width, width)
        self.last = nn.Linear(encoder.width, width, bias=False)
        self.mean = nn.Linear(encoder.width, width, bias=False)
        self.length = nn.Embedding(self._N_LENGTH_BINS, width)
        nn.init.normal_(self.length.weight, std=0.1)
        self.dropout = nn.Dropout()
        self.norm = nn.LayerNorm(width)
        self.labels = LabelLayer(width)

    def features(self, encoded: Encoded, batch: Batch, spans: Tensor) -> Tensor:
        """RETURNS (n_spans, width). Only the sums cost anything per span."""
        states = self.dropout(encoded.layers[-1])
        first, last = batch.first_pieces[spans[:, 0]], batch.last_pieces[spans[:, 1] - 1]
        n_pieces = (last + 1 - first).float()
        # Running sums restart in each window, so their rounding is not the batch's.
        sums = batch.windows.unpad(batch.windows.pad(self.mean(states).float()).cumsum(dim=1))
        sums = pad(sums, (0, 0, 1, 0))
        before = first * (batch.windows.column[first] > 0)
        mean = (sums.index_select(0, last + 1) - sums.index_select(0, before)) / n_pieces[:, None]
        length_bin = (2 * n_pieces.log2() + 1e-3).long().clamp(max=self._N_LENGTH_BINS - 1)
        ends = self.first(states).index_select(0, first) + self.last(states).index_select(0, last)
        return self.norm(ends + mean + self.length(length_bin))

    def judge(self, features: Tensor) -> Tensor:
        return self.labels(gelu(features))

    def forward(
        self,
        encoder: Encoder,
        encoded: Encoded,
        batch: Batch,
        spans: Tensor,
        keep: numpy.ndarray | bool = False,
    ) -> list[Stage]:
        return [Stage(numpy.arange(len(spans)), self.judge(self.features(encoded, batch, spans)))]

"""The default classifier: each candidate gets only as much work as its doubt deserves."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from ...base.batch import Batch
from ...base.label_layer import LabelLayer
from ...base.ragged import Ragged
from ...encoders.base import Encoded, Encoder
from .marker_attention import check_markers, run_markers
from .pooled import Classifier, Pooled, Stage

# In training, the markers take this many candidates a word: those nearest to a score of 0.5.
# A band of scores would be full at first, and empty once the corpus is known by heart.
_TRAINING_SHARE = 0.08


class RoutedMarkers(Classifier):
    """A first verdict on every span, and a correction for each span that survives it.

    The correction sees the span's likeliest relatives and, if the span is undecided, its markers.
    """

    def __init__(
        self, encoder: Encoder, *, width: int, n_layers: int, prune_below: float, margin: float
    ) -> None:
        super().__init__()
        self.n_memory_layers = min(n_layers, encoder.n_layers)
        self.prune_below, self.margin = prune_below, margin
        self.pooled = Pooled(encoder, width=width)
        self.relatives = nn.Linear(3 * width, width, bias=False)
        if n_layers:
            check_markers(encoder)
            self.briefing = nn.Linear(width, 2 * encoder.width)
            self.pair = nn.Linear(2 * encoder.width, width)
        self.dropout = nn.Dropout()
        self.norm = nn.LayerNorm(width)
        self.labels = LabelLayer(width, prior=0.0)

    def forward(
        self, encoder: Encoder, encoded: Encoded, batch: Batch, spans: Tensor, is_gold: Tensor
    ) -> list[Stage]:
        features = self.pooled.features(encoded, batch, spans)
        first = self.pooled.judge(features)
        best = first.logits.detach().amax(dim=1).sigmoid()
        rows = ((best >= self.prune_below) | is_gold).nonzero()[:, 0]
        if not len(rows):
            return [first, Stage(rows, first.logits[:0])]
        rows = rows[spans[rows, 0].argsort(stable=True)]  # in window order
        spans, best, features = spans[rows], best[rows], features.index_select(0, rows)

        hidden = features + self.relatives(relatives(batch, spans, features, best))
        if self.n_memory_layers and len(undecided := self._undecided(best, batch)):
            briefing = self.briefing(features.index_select(0, undecided))
            markers = run_markers(encoder, encoded, batch, spans[undecided], briefing)
            hidden = hidden.index_add(0, undecided, self.pair(self.dropout(markers)).float())
        hidden = gelu(self.norm(hidden))
        logits = first.logits.index_select(0, rows) + self.labels(hidden)
        return [first, Stage(rows, logits)]

    def _undecided(self, scores: Tensor, batch: Batch) -> Tensor:
        """scores (n_spans,) -> the rows that go through the markers, in order."""
        distance = (scores - 0.5).abs()
        if not self.training:
            return (distance <= self.margin).nonzero()[:, 0]
        n_chosen = min(len(scores), max(4, int(_TRAINING_SHARE * len(batch.words))))
        return distance.topk(n_chosen, largest=False).indices.sort().values


def relatives(batch: Batch, spans: Tensor, features: Tensor, scores: Tensor) -> Tensor:
    """For each span, the features of three others, each weighed by its score:

        the likeliest around it with the same start     [[IL-2] gene]
        the likeliest around it with an earlier start   [human [IL-2]]
        the likeliest inside it

    spans (n_spans, 2), by start; features (n_spans, width); scores (n_spans,).
    RETURNS (n_spans, 3 * width), zero where there is no such span.
    """
    grid = Ragged(batch.segments.row[spans[:, 0]].bincount())
    starts, ends = grid.pad(spans).unbind(-1)  # (n_segments, n_columns) each
    same_start = starts[:, :, None] == starts[:, None]
    covers = (starts[:, :, None] >= starts[:, None]) & (ends[:, :, None] <= ends[:, None])
    around = covers & ~covers.transpose(1, 2)
    kinds = torch.stack([around & same_start, around & ~same_start, around.transpose(1, 2)], dim=2)
    weights, columns = grid.unpad(kinds * (grid.pad(scores) * grid.mask)[:, None, None]).max(dim=-1)
    others = (grid.offsets[grid.row, None] + columns).flatten()
    return (features.index_select(0, others) * weights.view(-1, 1)).view(len(spans), -1)

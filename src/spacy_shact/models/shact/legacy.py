"""The classifier that sends every candidate that it does not prune through the markers."""

from torch import Tensor, nn
from torch.nn.functional import gelu

from ..base.batch import Batch
from ..base.label_layer import LabelLayer
from ..encoders.base import Encoded, Encoder
from .classifiers.marker_attention import check_markers, run_markers
from .classifiers.pooled import Classifier, Pooled, Stage


class PackedMarkers(Classifier):
    """The pooled head prunes; each survivor's two markers go through the top layers."""

    def __init__(self, encoder: Encoder, *, width: int, n_layers: int, prune_below: float) -> None:
        super().__init__()
        check_markers(encoder)
        self.n_memory_layers = min(n_layers, encoder.n_layers)
        self.prune_below = prune_below
        self.pooled = Pooled(encoder, width=width)
        self.briefing = nn.Linear(width, 2 * encoder.width)
        self.pair = nn.Linear(2 * encoder.width, width)
        self.dropout = nn.Dropout()
        self.norm = nn.LayerNorm(width)
        self.labels = LabelLayer(width)

    def forward(
        self, encoder: Encoder, encoded: Encoded, batch: Batch, spans: Tensor, is_gold: Tensor
    ) -> list[Stage]:
        features = self.pooled.features(encoded, batch, spans)
        pruning = self.pooled.judge(features)
        # Training keeps more, as the pooled head is surer of texts that it has seen.
        floor = self.prune_below / 2 if self.training else self.prune_below
        rows = ((pruning.logits.amax(dim=1).sigmoid() >= floor) | is_gold).nonzero()[:, 0]
        if not len(rows):
            return [pruning, Stage(rows, pruning.logits[:0])]
        rows = rows[spans[rows, 0].argsort(stable=True)]  # in window order
        features = features.index_select(0, rows)
        markers = run_markers(encoder, encoded, batch, spans[rows], self.briefing(features))
        hidden = self.norm(self.pair(self.dropout(markers)) + features)
        return [pruning, Stage(rows, self.labels(gelu(hidden)))]

"""The default classifier: each candidate gets only as much work as its doubt deserves."""

from functools import partial

import numpy
from torch import Tensor, nn

from ....batching.routing import Markers, Route, Routing, Survivors, follow_route
from ...base.batch import Batch
from ...base.device import fetch, upload
from ...base.fast_cpu_layers import gelu
from ...base.label_layer import LabelLayer
from ...encoders.base import Encoded, Encoder
from .marker_attention import check_markers, run_markers
from .pooled import Classifier, Pooled, Stage

# In training, the markers take this many candidates a word: those nearest to a score of 0.5.
# A band of scores would be full at first, and empty once the corpus is known by heart.
_TRAINING_SHARE = 0.08


class PackedMarkers(Classifier):
    """A first verdict on every span, and a correction for each span that survives it.

    The correction sees the span's likeliest relatives and, if the span is undecided, its markers.
    The markers pass through the encoder's top `n_layers`.
    """

    def __init__(
        self, encoder: Encoder, *, width: int, n_layers: int, prune_below: float, margin: float
    ) -> None:
        super().__init__()
        self.n_memory_layers = min(n_layers, encoder.n_layers)
        self.prune_below, self.margin = prune_below, margin if n_layers else None
        self.pooled = Pooled(encoder, width=width)
        self.relatives = nn.Linear(3 * width, width, bias=False)
        if n_layers:
            check_markers(encoder)
            self.briefing = nn.Linear(width, 2 * encoder.width)  # from a span to its markers
            self.pair = nn.Linear(2 * encoder.width, width)
        self.dropout = nn.Dropout()
        self.norm = nn.LayerNorm(width)
        self.labels = LabelLayer(width, prior=0.0)

    def forward(
        self,
        encoder: Encoder,
        encoded: Encoded,
        batch: Batch,
        spans: Tensor,
        keep: numpy.ndarray | bool = False,
    ) -> list[Stage]:
        features = self.pooled.features(encoded, batch, spans)
        first = Stage(numpy.arange(len(spans)), self.pooled.judge(features))
        on_host, best = fetch(spans, first.logits.amax(dim=1).sigmoid())
        route = self._plan(batch, on_host, best, keep)
        mark = partial(self.mark, encoder, encoded, features)
        correct = partial(self.correct, features, first.logits)
        second = follow_route(route, features, first.logits, mark, correct, batch.upload)
        return [first, Stage(*second)]

    def _plan(
        self, batch: Batch, spans: numpy.ndarray, best: numpy.ndarray, keep: numpy.ndarray | bool
    ) -> Route | None:
        share = max(4, int(_TRAINING_SHARE * len(batch.first_pieces))) if self.training else None
        return Routing(self.prune_below, self.margin).plan(batch.layout, spans, best, keep, share)

    def mark(
        self, encoder: Encoder, encoded: Encoded, features: Tensor, markers: Markers
    ) -> Tensor:
        """features (n_spans, width) -> (n_marked, width): what the markers have found."""
        # The markers start from their span's own features.
        marked = features.index_select(0, upload(markers.rows, features.device))
        span_states = self.briefing(marked)
        return self.pair(self.dropout(run_markers(encoder, encoded, markers, span_states)))

    def correct(
        self, features: Tensor, logits: Tensor, survivors: Survivors, marks: Tensor
    ) -> Tensor:
        """features, logits: of all spans. marks (n_survivors, width), zero if it is not marked.

        RETURNS the survivors' logits (n_survivors, n_labels).
        """
        rows, others, weights = (upload(x, features.device) for x in vars(survivors).values())
        relatives = features.index_select(0, others.flatten()) * weights.reshape(-1, 1)
        relatives = self.relatives(relatives.reshape(-1, self.relatives.in_features))
        hidden = self.norm(features.index_select(0, rows) + relatives + marks)
        return logits.index_select(0, rows) + self.labels(gelu(hidden))

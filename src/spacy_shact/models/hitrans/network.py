"""HiTRANS: score every span up to a depth, and tag the longer ones on the top layer.

Unlike the paper's softmax, each label has its own sigmoids, as in the default model:
thresholds, partly labelled data and `add_label` then work the same in both.
"""

from typing import Self

import numpy
import torch
from numpy import ndarray
from torch import Tensor, nn

from ...batching.arrays import Candidates, TargetArrays
from ...batching.targets import look_up, sure
from ...constants import SCORE_FLOOR
from ..base.batch import Batch
from ..base.device import fetch
from ..base.label_layer import LabelLayer, Sigmoid
from ..encoders.base import Encoded, Encoder
from ..heads.network import Network, logit_drift
from .embeddings import BiLstm, Fusion
from .span_stack import BottomUp, Layer, TopDown, make_layers


class Hitrans(Network):
    has_tree = False

    def __init__(
        self,
        encoder: Encoder,
        vector_width: int,
        *,
        depth: int,
        width: int,
        n_heads: int,
        attention: bool,
        top_down: bool,
        levels: dict[str, bool],
    ) -> None:
        super().__init__()
        self.encoder, self.depth = encoder, depth
        self.vector_width = vector_width if levels["word_vectors"] else 0
        self.fusion = Fusion(encoder, self.vector_width, width, **levels)
        self.bottom_up = BottomUp(width, n_heads, attention)
        self.top_down = TopDown(width, n_heads, attention, depth) if top_down else None
        self.reduce = nn.Linear((1 + top_down) * width, width)
        self.lstm = BiLstm(width, width)
        self.norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout()
        self.begins = LabelLayer(width)  # below the top layer, B is a whole span
        self.continues = LabelLayer(width)
        self.output = Sigmoid()

    def encode(self, batch: Batch) -> Encoded:
        return self.encoder(batch) if self.fusion.language_model else Encoded([])

    def _read(self, encoded: Encoded, batch: Batch) -> tuple[ndarray, Tensor, Layer | None]:
        """RETURNS the spans of all layers (n_spans, 2), their states (n_spans, width), and
        the top layer if a segment is long enough to have one. Its spans come last."""
        layers = make_layers(batch.segments, self.depth)
        up = self.bottom_up(self.fusion(encoded, batch), layers)
        passes = [up] if self.top_down is None else [up, self.top_down(up, layers)]
        states = self.reduce(self.dropout(torch.cat([torch.cat(p) for p in passes], dim=1)))
        # The sum is not in the paper. Without it, the first few hundred updates learn little.
        lengths = numpy.concatenate([layer.grid.host.lengths for layer in layers])
        states = states + self.lstm(states, lengths)
        top = layers[-1] if len(layers) == self.depth else None
        return numpy.concatenate([layer.spans for layer in layers]), self.norm(states), top

    def find_spans(self, encoded: Encoded, batch: Batch) -> Candidates:
        spans, states, top = self._read(encoded, batch)
        n_lower = len(spans) - (len(top.spans) if top else 0)
        logits = self.begins(states), self.continues(states[n_lower:])
        scores, continues = fetch(*map(self.output.scores, logits))
        if top is not None:
            long_spans, long_scores = _decode_tags(top, scores[n_lower:], continues)
            spans = numpy.concatenate([spans[:n_lower], long_spans])
            scores = numpy.concatenate([scores[:n_lower], long_scores])
        kept = scores.max(axis=1) >= SCORE_FLOOR
        return Candidates(spans[kept], scores[kept], ~kept[kept], None)

    def span_loss(self, encoded: Encoded, batch: Batch) -> Tensor:
        spans, states, top = self._read(encoded, batch)
        truth, is_known = look_up(spans, batch.targets, batch.layout.segments)
        known, loss = batch.upload(is_known), states.new_zeros(())
        if top is not None:
            rows = slice(len(spans) - len(top.spans), None)
            truth[rows], inside = _encode_tags(top, sure(batch.targets), truth.shape[1])
            loss = self.output.loss(self.continues(states[rows]), batch.upload(inside), known[rows])
        return loss + self.output.loss(self.begins(states), batch.upload(truth), known)

    def span_drift(
        self, encoded: Encoded, batch: Batch, original: Self, before: Encoded, labels: Tensor
    ) -> Tensor:
        with torch.no_grad():
            _, old_states, _ = original._read(before, batch)
            begins, continues = original.begins(old_states), original.continues(old_states)
        _, states, _ = self._read(encoded, batch)
        loss = logit_drift(self.begins(states), begins, labels)
        return loss + logit_drift(self.continues(states), continues, labels)


def _encode_tags(top: Layer, gold: TargetArrays, n_labels: int) -> tuple[ndarray, ndarray]:
    """A long span tags each run of `depth` words in it: B for the first, I for the rest.

        depth 3, gold [a b c d e]      [a b c] B   [b c d] I   [c d e] I

    Of two such spans with one label that share `depth` words, only their union is learned.
    RETURNS B and I, each (n_top_spans, n_labels).
    """
    start, end = gold.spans.T  # (n_gold,) each
    within = (start <= top.spans[:, :1]) & (top.spans[:, 1:] <= end)  # (n_top_spans, n_gold)
    is_first = start == top.spans[:, :1]
    labels = gold.labels[:, None] == numpy.arange(n_labels)
    begins, inside = ((within & side) @ labels for side in (is_first, ~is_first))
    return (begins & ~inside).astype(numpy.float32), inside.astype(numpy.float32)


def _decode_tags(top: Layer, begins: ndarray, continues: ndarray) -> tuple[ndarray, ndarray]:
    """Read each label's runs of B I I ...; a run scores as its least sure tag.

    begins, continues (n_top_spans, n_labels).
    RETURNS distinct spans (n_spans, 2), and their scores (n_spans, n_labels).
    """
    n_top, n_labels = begins.shape
    goes_on = (continues > 0.5) & (continues >= begins) & (top.grid.host.column > 0)[:, None]
    sureness = numpy.where(goes_on, continues, begins).T.ravel()  # label by label
    first = numpy.flatnonzero(~goes_on.T)  # (n_runs,)
    last = numpy.append(first[1:], len(sureness)) - 1
    run_scores = numpy.minimum.reduceat(sureness, first)
    kept = run_scores >= SCORE_FLOOR
    first, last = first[kept], last[kept]
    pairs, rows = numpy.unique(first % n_top * n_top + last % n_top, return_inverse=True)
    scores = numpy.zeros((len(pairs), n_labels), numpy.float32)
    scores[rows, first // n_top] = run_scores[kept]
    return numpy.stack([top.spans[pairs // n_top, 0], top.spans[pairs % n_top, 1]], axis=1), scores

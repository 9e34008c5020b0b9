"""HiTRANS: score every span up to a depth, and tag the longer ones on the top layer.

Unlike the paper's softmax, each label has its own sigmoids, as in the default model:
thresholds, partly labelled data and `add_label` then work the same in both.
"""

import torch
from torch import Tensor, nn

from ...batching.arrays import Candidates
from ...constants import SCORE_FLOOR
from ..base.batch import Batch, fetch_candidates
from ..base.label_layer import LabelLayer
from ..encoders.base import Encoded, Encoder
from ..heads.network import Network
from ..heads.outputs import Sigmoid
from .bilstm import BiLstm
from .embeddings import Fusion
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

    def encode(self, batch: Batch, step: int | None) -> Encoded:
        return self.encoder(batch) if self.fusion.language_model else Encoded([])

    def _read(self, encoded: Encoded, batch: Batch) -> tuple[Tensor, Tensor, Layer | None]:
        """RETURNS the spans of all layers (n_spans, 2), their states (n_spans, width), and
        the top layer if a segment is long enough to have one. Its spans come last."""
        layers = make_layers(batch.segments, self.depth)
        up = self.bottom_up(self.fusion(encoded, batch), layers)
        passes = [up] if self.top_down is None else [up, self.top_down(up, layers)]
        states = self.reduce(self.dropout(torch.cat([torch.cat(p) for p in passes], dim=1)))
        # The sum is not in the paper. Without it, the first few hundred updates learn little.
        states = states + self.lstm(states, torch.cat([layer.grid.lengths for layer in layers]))
        top = layers[-1] if len(layers) == self.depth else None
        return torch.cat([layer.spans for layer in layers]), self.norm(states), top

    def find_spans(self, encoded: Encoded, batch: Batch) -> Candidates:
        spans, states, top = self._read(encoded, batch)
        scores = self.output.scores(self.begins(states))
        if top is not None:
            n_lower = len(spans) - len(top.spans)
            continues = self.output.scores(self.continues(states[n_lower:]))
            long_spans, long_scores = _decode_tags(top, scores[n_lower:], continues)
            spans = torch.cat([spans[:n_lower], long_spans])
            scores = torch.cat([scores[:n_lower], long_scores])
        kept = scores.amax(dim=1) >= SCORE_FLOOR
        return fetch_candidates(spans[kept], scores[kept], ~kept[kept], None)

    def span_loss(self, encoded: Encoded, batch: Batch, step: int) -> Tensor:
        spans, states, top = self._read(encoded, batch)
        truth, known = batch.truth(spans)
        if top is None:
            return self.output.loss(self.begins(states), truth, known)
        n_lower = len(spans) - len(top.spans)
        truth[n_lower:], inside = _encode_tags(top, batch, truth.shape[1])
        tag_loss = self.output.loss(self.continues(states[n_lower:]), inside, known[n_lower:])
        return self.output.loss(self.begins(states), truth, known) + tag_loss


def _encode_tags(top: Layer, batch: Batch, n_labels: int) -> tuple[Tensor, Tensor]:
    """A long span tags each run of `depth` words in it: B for the first, I for the rest.

        depth 3, gold [a b c d e]      [a b c] B   [b c d] I   [c d e] I

    Of two such spans with one label that share `depth` words, only their union is learned.
    RETURNS B and I, each (n_top_spans, n_labels).
    """
    assert batch.targets is not None
    gold = batch.targets.sure()
    start, end = gold.spans.T  # (n_gold,) each
    within = (start <= top.spans[:, :1]) & (top.spans[:, 1:] <= end)  # (n_top_spans, n_gold)
    is_first = start == top.spans[:, :1]
    labels = nn.functional.one_hot(gold.labels, n_labels).float()
    begins, inside = ((within & side).float() @ labels > 0 for side in (is_first, ~is_first))
    return (begins & ~inside).float(), inside.float()


def _decode_tags(top: Layer, begins: Tensor, continues: Tensor) -> tuple[Tensor, Tensor]:
    """Read each label's runs of B I I ...; a run scores as its least sure tag.

    begins, continues (n_top_spans, n_labels).
    RETURNS distinct spans (n_spans, 2), and their scores (n_spans, n_labels).
    """
    n_top, n_labels = begins.shape
    goes_on = (continues > 0.5) & (continues >= begins) & (top.grid.column > 0)[:, None]
    sureness = torch.where(goes_on, continues, begins).T.flatten()  # label by label
    opens = ~goes_on.T.flatten()
    first = opens.nonzero()[:, 0]  # (n_runs,)
    last = torch.cat([first[1:], first.new_full((1,), len(opens))]) - 1
    run_scores = sureness[first].scatter_reduce(0, opens.cumsum(0) - 1, sureness, "amin")
    kept = run_scores >= SCORE_FLOOR
    first, last = first[kept], last[kept]
    pairs, rows = (first % n_top * n_top + last % n_top).unique(return_inverse=True)
    scores = begins.new_zeros(len(pairs), n_labels)
    scores[rows, first // n_top] = run_scores[kept]
    return torch.stack([top.spans[pairs // n_top, 0], top.spans[pairs % n_top, 1]], dim=1), scores

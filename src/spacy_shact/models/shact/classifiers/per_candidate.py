"""SHACT's published classifier: markers in the text, and one encoder pass per candidate."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu
from torch.utils.checkpoint import checkpoint

from ....errors import ShactError
from ...base.batch import Batch
from ...base.label_layer import LabelLayer
from ...encoders.base import Encoded, Encoder
from ...encoders.transformer import Pretrained
from .pooled import Classifier, Stage


class PerCandidate(Classifier):
    def __init__(self, encoder: Encoder, *, width: int) -> None:
        super().__init__()
        if not isinstance(encoder, Pretrained):
            raise ShactError(
                "Markers cannot run through a shared transformer. Set model.classifier "
                "to spacy-shact.Pooled.v1."
            )
        embedding_width = encoder.model.get_input_embeddings().embedding_dim
        self.markers = nn.Parameter(0.02 * torch.randn(2, embedding_width))
        self.dropout = nn.Dropout()
        self.hidden = nn.Linear(2 * encoder.width, width)
        self.labels = LabelLayer(width, prior=-3.0)

    def forward(
        self, encoder: Encoder, encoded: Encoded, batch: Batch, spans: Tensor, is_gold: Tensor
    ) -> list[Stage]:
        assert isinstance(encoder, Pretrained)
        vectors = torch.cat([encoder.piece_vectors(batch), self.markers])
        rows = spans[:, 0].argsort(stable=True)  # in window order, which is by length
        max_pieces = 32768 if vectors.is_cuda else 2048
        pairs = []
        for group in spans[rows].split(max(1, max_pieces // (batch.windows.n_columns + 2))):
            # Recomputing in the backward pass keeps one group's activations, not 2n windows'.
            pairs.append(checkpoint(_mark, encoder, vectors, batch, group, use_reentrant=False))
        return [Stage(rows, self.labels(gelu(self.hidden(self.dropout(torch.cat(pairs))))))]


def _mark(encoder: Pretrained, vectors: Tensor, batch: Batch, spans: Tensor) -> Tensor:
    """Encode one copy of its window per span, with the markers around the span.

        window   [CLS] in  New York .   [SEP]
        copy     [CLS] in  <S> New York <E>  .  [SEP]

    vectors (n_pieces + 2, embedding_width): the batch's pieces, then the two markers.
    RETURNS (n_spans, 2 * width).
    """
    windows = batch.windows
    first, last = batch.edge_pieces(spans)
    window = windows.row[first, None]
    opening, closing = windows.column[first, None], windows.column[last, None] + 2
    lengths = windows.lengths[window] + 2
    column = torch.arange(int(lengths.max()), device=spans.device)
    mask = column < lengths
    source = (
        windows.offsets[window] + column - (column > opening).long() - (column > closing).long()
    )
    source = (source * mask).masked_fill(column == opening, len(vectors) - 2)
    source = source.masked_fill(column == closing, len(vectors) - 1)
    inputs = vectors.index_select(0, source.flatten()).unflatten(0, source.shape)
    states = encoder.model(inputs_embeds=inputs, attention_mask=mask.long()).last_hidden_state
    places = torch.cat([opening, closing], dim=1)[..., None].expand(-1, -1, states.shape[-1])
    return states.gather(1, places).flatten(1)

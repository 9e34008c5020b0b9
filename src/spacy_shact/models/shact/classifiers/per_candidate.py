"""SHACT's published classifier: markers in the text, and one encoder pass per candidate."""

import numpy
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from ....errors import ShactError
from ...base.batch import Batch, Ragged
from ...base.device import fetch
from ...base.fast_cpu_layers import gelu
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
        self,
        encoder: Encoder,
        encoded: Encoded,
        batch: Batch,
        spans: Tensor,
        keep: numpy.ndarray | bool = False,
    ) -> list[Stage]:
        assert isinstance(encoder, Pretrained)
        vectors = torch.cat([encoder.piece_vectors(batch), self.markers])
        (on_host,) = fetch(spans)
        rows = on_host[:, 0].argsort(kind="stable")  # in window order, which is by length
        size = max(1, (32768 if vectors.is_cuda else 2048) // (batch.windows.n_columns + 2))
        pairs = []
        for group in numpy.split(on_host[rows], range(size, len(rows), size)):
            # Recomputing in the backward pass keeps one group's activations, not 2n windows'.
            pairs.append(checkpoint(_mark, encoder, vectors, batch, group, use_reentrant=False))
        return [Stage(rows, self.labels(gelu(self.hidden(self.dropout(torch.cat(pairs))))))]


def _mark(encoder: Pretrained, vectors: Tensor, batch: Batch, spans: numpy.ndarray) -> Tensor:
    """Encode one copy of its window per span, with the markers around the span.

        window   [CLS] in  New York .   [SEP]
        copy     [CLS] in  <S> New York <E>  .  [SEP]

    vectors (n_pieces + 2, embedding_width): the batch's pieces, then the two markers.
    RETURNS (n_spans, 2 * width).
    """
    layout, windows = batch.layout, batch.layout.windows
    first, last = layout.first_pieces[spans[:, 0]], layout.last_pieces[spans[:, 1] - 1]
    window = windows.row[first]
    copies = Ragged.of(windows.lengths[window] + 2, batch.device)
    row, column = copies.host.row, copies.host.column
    edges = numpy.stack([windows.column[first], windows.column[last] + 2], axis=1)
    source = windows.offsets[window[row]] + column - (column[:, None] > edges[row]).sum(axis=1)
    places = copies.host.offsets[:, None] + edges
    source[places] = len(vectors) - 2, len(vectors) - 1
    states = encoder.encode(vectors.index_select(0, batch.upload(source)), copies, 0).layers[-1]
    return states.index_select(0, batch.upload(places.ravel())).reshape(len(spans), -1)

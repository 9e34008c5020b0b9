"""Attributes of mentions and relations between them, from the encoder's one pass.

`batching/mention_arrays.py` says which words a mention and a pair are read at. Nothing here has a
shape that depends on a value.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from ...batching.arrays import DetailTargets, MentionArrays
from ...batching.mention_arrays import N_AFTER, N_BEFORE, N_BETWEEN, N_BINS, N_LAYOUTS, N_OWN
from ..base.batch import Batch
from ..base.device import upload
from ..base.fast_cpu_layers import gelu
from ..base.label_layer import LabelLayer

_WIDTH, _N_HEADS = 192, 4
_LABEL_ROWS = 128  # labels beyond these share rows, so that adding one resizes nothing
_MISSED_RELATION = 2.0  # its weight in the loss, beside a false one


class _Outputs(LabelLayer):
    """Their number does not follow the mentions' labels."""

    def resize(self, n_labels: int, n_known: int) -> None:
        pass

    def grow(self, n_outputs: int) -> None:
        super().resize(n_outputs, n_outputs)


def _embedding(n_rows: int) -> nn.Embedding:
    table = nn.Embedding(n_rows, _WIDTH)
    nn.init.normal_(table.weight, std=0.3)
    return table


class AttributeRelationHead(nn.Module):
    def __init__(self, encoder_width: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout()
        self.read = nn.Sequential(nn.Linear(encoder_width, _WIDTH), nn.LayerNorm(_WIDTH))
        self.label, self.place = _embedding(_LABEL_ROWS), _embedding(N_BEFORE + N_OWN + N_AFTER)
        self.own = nn.Sequential(nn.Linear(3 * _WIDTH, _WIDTH), nn.LayerNorm(_WIDTH))
        self.query = nn.Linear(_WIDTH, _WIDTH)
        self.around = nn.Linear(_WIDTH, _WIDTH)
        self.norm = nn.LayerNorm(_WIDTH)
        self.attribute_hidden = nn.Linear(2 * _WIDTH, _WIDTH)
        self.attributes = _Outputs(_WIDTH, prior=-1.0)
        self.roles = nn.Linear(_WIDTH, 4 * _WIDTH)
        self.between_place, self.layout = _embedding(N_BETWEEN), _embedding(N_LAYOUTS * N_BINS)
        self.pair = nn.Linear(2 * _WIDTH, _WIDTH)
        self.relation_hidden = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, _WIDTH))
        self.relations = _Outputs(_WIDTH, prior=-3.0)

    @property
    def sizes(self) -> list[int]:
        return [len(self.attributes.bias), len(self.relations.bias)]

    def grow(self, n_attribute_values: int, n_relation_labels: int) -> None:
        self.attributes.grow(n_attribute_values)
        self.relations.grow(n_relation_labels)

    def word_states(self, pieces: Tensor, batch: Batch) -> Tensor:
        """pieces (n_pieces, encoder_width): the encoder's last states. RETURNS (n_words, width)."""
        return self.read(self.dropout(batch.word_ends(pieces))).float()

    def forward(
        self,
        states: Tensor,
        labels: Tensor,
        words: Tensor,
        pairs: Tensor,
        between: Tensor,
        layouts: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """states: from `word_states`. The others are those of `MentionArrays`.

        RETURNS logits (n_mentions, n_attribute_values) and (n_pairs, n_relation_labels).
        """
        table = pad(states, (0, 0, 1, 0))  # the first row is for no word

        def look_up(indices: Tensor) -> Tensor:
            return table.index_select(0, indices.flatten() + 1).view(-1, indices.shape[1], _WIDTH)

        seen, is_word = look_up(words), words >= 0
        inner = slice(N_BEFORE, N_BEFORE + N_OWN)
        mean = seen[:, inner].sum(dim=1) / is_word[:, inner].sum(dim=1, keepdim=True)
        own = self.own(torch.cat([seen[:, inner.start], seen[:, inner.stop - 1], mean], dim=1))
        own = own + self.label(labels % _LABEL_ROWS)
        placed = (seen + self.place.weight).unflatten(2, (_N_HEADS, -1))
        query = self.query(own).unflatten(1, (_N_HEADS, -1))[:, None]
        weights = (placed * query).sum(dim=3) * placed.shape[3] ** -0.5
        weights = weights.masked_fill(~is_word[..., None], -torch.inf).softmax(dim=1)
        around = self.around((weights[..., None] * placed).sum(dim=1).flatten(1))
        hidden = self.attribute_hidden(self.dropout(torch.cat([own, around], dim=1)))

        as_head, as_tail = self.roles(self.dropout(self.norm(own + around))).split(2 * _WIDTH, 1)
        head, head_gate = as_head.index_select(0, pairs[:, 0]).split(_WIDTH, dim=1)
        tail, tail_gate = as_tail.index_select(0, pairs[:, 1]).split(_WIDTH, dim=1)
        passed = (look_up(between) + self.between_place.weight) * (between >= 0)[..., None]
        kinds = torch.arange(N_LAYOUTS, device=layouts.device) * N_BINS
        pair = self.pair(torch.cat([head_gate * tail_gate, passed.amax(dim=1)], dim=1))
        pair = gelu(pair + head + tail + self.layout(layouts + kinds).sum(dim=1))
        pair = gelu(self.relation_hidden(self.dropout(pair)))
        return self.attributes(gelu(hidden)), self.relations(pair)

    def describe(self, states: Tensor, mentions: MentionArrays) -> tuple[Tensor, Tensor]:
        arrays = vars(mentions).items()
        return self(states, **{k: upload(v, states.device) for k, v in arrays})

    def loss(self, pieces: Tensor, batch: Batch, gold: DetailTargets) -> Tensor:
        attributes, relations = self.describe(self.word_states(pieces, batch), gold.mentions)
        truth = upload(gold.relations, pieces.device)
        weights = (truth == 0) + _MISSED_RELATION * (truth == 1)
        loss = binary_cross_entropy_with_logits(
            relations, (truth == 1).float(), weights, reduction="sum"
        )
        if not len(gold.attribute_names):
            return loss
        # For each name, a softmax over its values and over having none, whose logit is zero.
        truth = upload(gold.attributes, pieces.device)
        names = upload(gold.attribute_names, pieces.device)
        logits = attributes.clamp(max=30)
        totals = logits.new_zeros(len(logits), int(gold.attribute_names.max()) + 1)
        totals = totals.index_add(1, names, logits.exp() * (truth >= 0))
        return loss + totals.log1p().sum() - (logits * (truth == 1)).sum()

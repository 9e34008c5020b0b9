"""Packed markers: all of a window's marker pairs share the text's one pass."""

import torch
from torch import Tensor

from ....errors import ShactError
from ...base.batch import Batch
from ...base.ragged import Ragged
from ...encoders.base import Encoded, Encoder
from ...encoders.families import FAMILIES
from ...encoders.transformer import Pretrained


def check_markers(encoder: Encoder) -> None:
    if not isinstance(encoder, Pretrained):
        raise ShactError(
            "Packed markers cannot run through a shared transformer. Set model.classifier to "
            "spacy-shact.PackedMarkers.v2 with n_layers = 0, or to spacy-shact.Pooled.v1."
        )
    if encoder.family is None:
        raise ShactError(
            f"Packed markers need the encoder's layers, and know these families: "
            f"{', '.join(FAMILIES)}. This one is {encoder.model.config.model_type!r}. Set "
            "model.classifier to spacy-shact.PackedMarkers.v2 with n_layers = 0, "
            "spacy-shact.Pooled.v1 or spacy-shact.PerCandidate.v1, which work with any encoder."
        )


def run_markers(
    encoder: Encoder, encoded: Encoded, batch: Batch, spans: Tensor, briefing: Tensor
) -> Tensor:
    """Send two markers for each span through the layers that `encoded` remembers.

    spans (n_spans, 2), in window order. A marker starts as the state of its end piece, plus
    its half of briefing (n_spans, 2 * width), which tells it of its span.
    RETURNS (n_spans, 2 * width): the markers' last states.
    """
    assert isinstance(encoder, Pretrained) and encoder.family is not None
    windows, family = batch.windows, encoder.family
    pieces = torch.stack(batch.edge_pieces(spans), dim=1).flatten()  # (n_markers,)
    positions = windows.column[pieces]
    # Only windows with markers take part.
    used, counts = windows.row[pieces].unique_consecutive(return_counts=True)
    grid, texts = Ragged(counts), Ragged(windows.lengths[used])
    text_pieces = texts.pad(windows.offsets[used][texts.row] + texts.column)
    states = encoded.layers[min(encoded.memory)].index_select(0, pieces)
    states = states + briefing.reshape(states.shape)
    columns = torch.arange(texts.n_columns, device=states.device)
    for layer, memory in encoded.memory.items():
        text_keys, text_values = (
            part.index_select(0, text_pieces.flatten())
            .unflatten(0, text_pieces.shape)
            .transpose(1, 2)
            for part in memory
        )
        visible = texts.mask[:, None, :]
        if (reach := family.reach(layer)) is not None:
            visible = visible & ((grid.pad(positions)[..., None] - columns).abs() <= reach)
        query, key, value = family.project(layer, states, positions)
        with torch.autocast(states.device.type, enabled=False):
            parts = (part.float() for part in (query, key, value, text_keys, text_values))
            attended = _attend(*parts, visible=visible, grid=grid)
        states = family.finish(layer, states, attended)
    return states.reshape(len(spans), -1)


def _attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    text_keys: Tensor,
    text_values: Tensor,
    *,
    visible: Tensor,
    grid: Ragged,
) -> Tensor:
    """One softmax over the text and the marker's own pair: linear in the number of pairs.

                      text pieces    own pair
        start marker   x x x x x       x x
        end marker     x x x x x       x x

    query, key, value (n_markers, n_heads, head_width), a span's two markers adjacent.
    text_keys, text_values (n_windows, n_heads, n_columns, head_width).
    visible (n_windows, 1 or n_marker_columns, n_columns).
    RETURNS (n_markers, width).
    """
    query = query * query.shape[-1] ** -0.5
    to_text = grid.pad(query).transpose(1, 2) @ text_keys.transpose(2, 3)
    to_text = grid.unpad(to_text.masked_fill(~visible[:, None], -torch.inf).transpose(1, 2))
    query, key, value = (part.unflatten(0, (-1, 2)) for part in (query, key, value))
    to_pair = torch.einsum("sihd,sjhd->sihj", query, key).flatten(0, 1)
    weights = torch.cat([to_text, to_pair], dim=-1).softmax(dim=-1)
    from_text = grid.pad(weights[..., :-2]).transpose(1, 2) @ text_values
    from_pair = torch.einsum("sihj,sjhd->sihd", weights[..., -2:].unflatten(0, (-1, 2)), value)
    return (grid.unpad(from_text.transpose(1, 2)) + from_pair.flatten(0, 1)).flatten(1)

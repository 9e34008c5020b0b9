"""Packed markers: all of a window's marker pairs share the text's one pass."""

import torch
from torch import Tensor

from ....batching.routing import Markers
from ....errors import ShactError
from ...base.batch import Ragged
from ...base.device import in_fp32, upload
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
    encoder: Encoder, encoded: Encoded, markers: Markers, span_states: Tensor
) -> Tensor:
    """Send the markers through the layers that `encoded` remembers.

    A marker starts as the state of its piece, plus its half of span_states
    (n_marked, 2 * width), which tells it of its span.
    RETURNS (n_marked, 2 * width): the markers' last states.
    """
    assert isinstance(encoder, Pretrained) and encoder.family is not None
    family, device, grid = (
        encoder.family,
        span_states.device,
        Ragged(markers.grid, span_states.device),
    )
    arrays = markers.pieces, markers.positions, markers.text_pieces, markers.text_mask
    pieces, positions, text_pieces, text_mask = (upload(array, device) for array in arrays)
    states = encoded.layers[min(encoded.memory)].index_select(0, pieces)
    states = states + span_states.reshape(-1, encoder.width)
    places, columns = grid.pad(positions), torch.arange(text_mask.shape[1], device=device)
    padding = torch.where(text_mask, 0.0, -torch.inf)[:, None, None]
    heads = family.n_heads, encoder.width // family.n_heads
    for layer, memory in encoded.memory.items():
        text_keys, text_values = (
            part.index_select(0, text_pieces.flatten())
            .view(*text_pieces.shape, *heads)
            .transpose(1, 2)
            for part in memory
        )
        bias = family.position_bias(layer, places, columns)
        query, key, value = (
            x.unflatten(1, heads) for x in family.project(layer, states, positions)
        )
        with in_fp32(device):
            parts = (part.float() for part in (query, key, value, text_keys, text_values))
            attended = _attend(*parts, bias=padding if bias is None else padding + bias, grid=grid)
        states = family.finish(layer, states, attended)
    return states.reshape(-1, 2 * encoder.width)


def _attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    text_keys: Tensor,
    text_values: Tensor,
    *,
    bias: Tensor,
    grid: Ragged,
) -> Tensor:
    """One softmax over the text and the marker's own pair: linear in the number of pairs.

                      text pieces    own pair
        start marker   x x x x x       x x
        end marker     x x x x x       x x

    query, key, value (n_markers, n_heads, head_width), a span's two markers adjacent.
    text_keys, text_values (n_windows, n_heads, n_columns, head_width).
    bias (n_windows, 1 or n_heads, 1 or n_marker_columns, n_columns): of the logits to the text.
    RETURNS (n_markers, width).
    """
    query = query * query.shape[-1] ** -0.5
    to_text = grid.pad(query).transpose(1, 2) @ text_keys.transpose(2, 3)
    to_text = grid.unpad((to_text + bias).transpose(1, 2))
    query, key, value = (part.unflatten(0, (-1, 2)) for part in (query, key, value))
    to_pair = torch.einsum("sihd,sjhd->sihj", query, key).flatten(0, 1)
    weights = torch.cat([to_text, to_pair], dim=-1).softmax(dim=-1)
    from_text = grid.pad(weights[..., :-2]).transpose(1, 2) @ text_values
    from_pair = torch.einsum("sihj,sjhd->sihd", weights[..., -2:].unflatten(0, (-1, 2)), value)
    return (grid.unpad(from_text.transpose(1, 2)) + from_pair.flatten(0, 1)).flatten(1)

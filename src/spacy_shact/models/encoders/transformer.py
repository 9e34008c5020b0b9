"""A pretrained transformer as the source of piece states."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from ...batching.wordpieces import N_CASES, Splitter
from ...errors import ShactError
from ..base.batch import Batch, Ragged
from ..base.fast_cpu_layers import Dropout, rounded_rows
from .attention import WindowAttention
from .base import Encoded, Encoder
from .families import FAMILIES, Bert, find_family, first_position


@dataclass
class Origin:
    """Whose weights training started from, for the notices of an exported wheel."""

    name: str | None = None  # on the Hub. A folder's path is never kept.
    revision: str | None = None
    license: str | None = None  # as the model card in its folder states it
    notice: str = ""  # the LICENSE and NOTICE files in its folder
    has_adapter: bool = False


class Pretrained(Encoder):
    origin: Origin | None = None  # formats 1 to 3 did not record it
    # Both are for int8: what takes the place of `encode`, and the setting of its own copy.
    other_pass: Callable[[Tensor, Ragged, int], Encoded] | None = None
    pads_windows = True

    def __init__(
        self, model: Any, tokenizer_json: str, unknown_id: int, max_pieces: int, masking: float
    ) -> None:
        super().__init__()
        self.model = model.float()  # a checkpoint loads in the dtype that it was saved in
        config = model.config
        self.width, self.n_layers = config.hidden_size, config.num_hidden_layers
        n_positions = getattr(config, "max_position_embeddings", max_pieces)
        max_pieces = min(max_pieces, n_positions - first_position(model))
        self.splitter_arguments = tokenizer_json, unknown_id, max_pieces
        self.split = Splitter(*self.splitter_arguments)
        self.capacity = self.split.capacity
        self.prefix, self.suffix = self.split.prefix, self.split.suffix
        self.family: Bert | None = find_family(self.model)
        self.attention_dropout = Dropout()
        self._masking, self._unknown_id = masking, unknown_id

        # An uncased encoder loses over a point of F1 unless it gets the case back, as a vector
        # added to each piece. That starts at zero, so it leaves the pretrained states alone.
        self.cases = None
        if self.split.drops_case:
            width = model.get_input_embeddings().embedding_dim
            self.cases = nn.Embedding(N_CASES, width, padding_idx=0)
            nn.init.zeros_(self.cases.weight)

    def freeze(self, n_layers: int, train_embeddings: bool) -> None:
        """With all that is below them frozen too, frozen layers need no backward pass."""
        if n_layers:
            if self.family is None or n_layers > self.n_layers:
                raise ShactError(
                    f"model.encoder.frozen_layers is {n_layers}, for a {self.n_layers}-layer "
                    f"{self.model.config.model_type!r} encoder. Set it to 0 or, for these "
                    f"families, to no more than their layers: {', '.join(FAMILIES)}."
                )
            self.model.requires_grad_(False)
            self.family.blocks[n_layers:].requires_grad_(True)
            getattr(self.model, "final_norm", nn.Module()).requires_grad_(True)
        self.model.get_input_embeddings().requires_grad_(train_embeddings)

    def describe(self) -> dict[str, Any]:
        config = json.loads(self.model.config.to_json_string(use_diff=False))
        return {
            "config": json.dumps(_without_folders(config)),
            "origin": self.origin and asdict(self.origin),
            # The tokenizers library's own JSON, because a tokenizer that transformers 5
            # saves can name a class that transformers 4 lacks.
            "tokenizer": self.splitter_arguments[0],
            "unknown_id": self._unknown_id,
        }

    def piece_vectors(self, batch: Batch) -> Tensor:
        """RETURNS (n_pieces, embedding_width): the input, before positions are added."""
        ids = batch.piece_ids
        if self.training and self._masking:
            is_masked = torch.rand(ids.shape, device=ids.device) < self._masking
            ids = ids.masked_fill(is_masked, self._unknown_id)
        vectors = self.model.get_input_embeddings()(ids)
        if self.cases is None:
            return vectors
        return vectors + self.cases(batch.upload(batch.arrays.piece_cases))

    def forward(self, batch: Batch, n_memory_layers: int = 0) -> Encoded:
        return self.encode(self.piece_vectors(batch), batch.windows, n_memory_layers)

    def encode(self, vectors: Tensor, windows: Ragged, n_memory_layers: int) -> Encoded:
        """vectors (n_pieces, embedding_width)."""
        if self.other_pass is not None:
            return self.other_pass(vectors, windows, n_memory_layers)
        family = self.family
        if family is None:
            output = self.model(
                inputs_embeds=windows.pad(vectors),
                attention_mask=windows.mask.long(),
                output_hidden_states=True,
            )
            return Encoded([windows.unpad(states) for states in output.hidden_states])

        # Spare rows are added once, here, and no piece attends to them.
        n_pieces, n_rows = len(vectors), rounded_rows(vectors)
        attention = WindowAttention(windows, n_rows, self.attention_dropout, self.pads_windows)

        def attend(layer: int, *parts: Tensor) -> Tensor:
            query, key, value = (part.unflatten(1, (family.n_heads, -1)) for part in parts)
            return attention(query, key, value, partial(family.position_bias, layer))

        spare = 0, n_rows - n_pieces
        inputs = pad(vectors, (0, 0, *spare)), pad(windows.column, spare)
        whole = family.run(*inputs, attend, n_memory_layers)
        return Encoded(
            [states[:n_pieces] for states in whole.layers],
            {i: (keys[:n_pieces], values[:n_pieces]) for i, (keys, values) in whole.memory.items()},
        )


def _without_folders(config: dict[str, Any]) -> dict[str, Any]:
    """transformers notes the folder that a model was read from, also in a config's parts."""
    return {
        key: _without_folders(value) if isinstance(value, dict) else value
        for key, value in config.items()
        if not key.endswith("name_or_path")
    }

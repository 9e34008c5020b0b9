"""Layer-by-layer access to the encoder families that packed markers support.

Each class calls the Hugging Face model's own submodules, on tensors (..., n_pieces, width).
Only attention is left to the caller, so that the text and the markers can go through the same
layers, with no padding.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .base import Encoded

# Finite, as a row of padding may have no piece within its reach, and would give NaN.
_UNSEEN = -1e4


class Bert:
    """BERT, RoBERTa and XLM-R."""

    has_bounded_states = True  # as each layer ends in a layer norm

    def __init__(self, model: Any) -> None:
        self.model = model
        self.n_heads: int = model.config.num_attention_heads

    @property
    def blocks(self) -> Any:
        return self.model.encoder.layer

    def projections(self, layer: int) -> list[Any]:
        """The linear layers that give its queries, keys and values."""
        inner = self.blocks[layer].attention.self
        return [inner.query, inner.key, inner.value]

    def run(
        self,
        vectors: Tensor,
        positions: Tensor,
        attend: Callable[..., Tensor],
        n_memory_layers: int,
    ) -> Encoded:
        """attend: from a layer's number, queries, keys and values to its attention's result."""
        encoded, n_layers = Encoded([self.embed(vectors, positions)]), len(self.blocks)
        for layer in range(n_layers):
            states = encoded.layers[-1]
            query, key, value = self.project(layer, states, positions)
            encoded.layers.append(self.finish(layer, states, attend(layer, query, key, value)))
            if layer >= n_layers - n_memory_layers:
                encoded.memory[layer] = key, value
        return encoded

    def embed(self, vectors: Tensor, positions: Tensor) -> Tensor:
        """Piece vectors (n_pieces, width) and positions (n_pieces,) -> the first states."""
        parts = self.model.embeddings
        vectors = vectors + parts.position_embeddings(positions + first_position(self.model))
        if hasattr(parts, "token_type_embeddings"):
            vectors = vectors + parts.token_type_embeddings.weight[0]
        return parts.dropout(parts.LayerNorm(vectors))

    def project(self, layer: int, states: Tensor, positions: Tensor) -> list[Tensor]:
        """RETURNS queries, keys and values, each of the shape of the states."""
        return [linear(states) for linear in self.projections(layer)]

    def finish(self, layer: int, states: Tensor, attended: Tensor) -> Tensor:
        """The rest of a layer, from its input and the result of its attention."""
        block = self.model.encoder.layer[layer]
        states = block.attention.output(attended, states)
        return block.output(block.intermediate(states), states)

    def reach(self, layer: int) -> int | None:
        """How many pieces to each side the layer attends to, if not to all."""
        return None

    def position_bias(self, layer: int, queries: Tensor, keys: Tensor) -> Tensor | None:
        """What the layer adds to the logits of attention, if anything.

        queries (n_windows, n_queries), keys (n_keys,): positions.
        RETURNS (n_windows, 1 or n_heads, n_queries, n_keys).
        """
        if (reach := self.reach(layer)) is None:
            return None
        return torch.where((keys - queries[:, None, :, None]).abs() <= reach, 0.0, _UNSEEN)


class Electra(Bert):
    def embed(self, vectors: Tensor, positions: Tensor) -> Tensor:
        states = super().embed(vectors, positions)
        widen = getattr(self.model, "embeddings_project", None)
        return states if widen is None else widen(states)


class Longformer(Bert):
    """With no global attention it is RoBERTa with a reach, and needs none of its own padding."""

    def reach(self, layer: int) -> int | None:
        return self.blocks[layer].attention.self.one_sided_attn_window_size


class MpNet(Bert):
    def projections(self, layer: int) -> list[Any]:
        inner = self.blocks[layer].attention.attn
        return [inner.q, inner.k, inner.v]

    def finish(self, layer: int, states: Tensor, attended: Tensor) -> Tensor:
        block = self.blocks[layer]
        merged = block.attention.dropout(block.attention.attn.o(attended))
        states = block.attention.LayerNorm(merged + states)
        return block.output(block.intermediate(states), states)

    def position_bias(self, layer: int, queries: Tensor, keys: Tensor) -> Tensor | None:
        stack = self.model.encoder
        buckets = stack.relative_position_bucket(keys - queries[:, :, None])
        return stack.relative_attention_bias(buckets).permute(0, 3, 1, 2)


class DistilBert(Bert):
    @property
    def blocks(self) -> Any:
        return self.model.transformer.layer

    def projections(self, layer: int) -> list[Any]:
        inner = self.blocks[layer].attention
        return [inner.q_lin, inner.k_lin, inner.v_lin]

    def finish(self, layer: int, states: Tensor, attended: Tensor) -> Tensor:
        block = self.model.transformer.layer[layer]
        states = block.sa_layer_norm(block.attention.out_lin(attended) + states)
        return block.output_layer_norm(block.ffn(states) + states)


class ModernBert(Bert):
    has_bounded_states = False

    @property
    def blocks(self) -> Any:
        return self.model.layers

    def embed(self, vectors: Tensor, positions: Tensor) -> Tensor:
        return self.model.embeddings.drop(self.model.embeddings.norm(vectors))

    def project(self, layer: int, states: Tensor, positions: Tensor) -> list[Tensor]:
        block = self.model.layers[layer]
        query, key, value = block.attn.Wqkv(block.attn_norm(states)).chunk(3, dim=-1)
        half = query.shape[-1] // self.n_heads // 2
        rates = self._rope_base(layer) ** -(torch.arange(half, device=states.device) / half)
        angles = (positions[:, None] * rates).repeat(1, 2)[:, None]
        cos, sin = angles.cos(), angles.sin()

        def rotate(x: Tensor) -> Tensor:
            x = x.unflatten(-1, (self.n_heads, 2 * half))
            turned = x * cos + torch.cat([-x[..., half:], x[..., :half]], -1) * sin
            return turned.to(x.dtype).flatten(-2)

        return [rotate(query), rotate(key), value]

    def finish(self, layer: int, states: Tensor, attended: Tensor) -> Tensor:
        block = self.model.layers[layer]
        states = states + block.attn.out_drop(block.attn.Wo(attended))
        states = states + block.mlp(block.mlp_norm(states))
        return self.model.final_norm(states) if layer == len(self.model.layers) - 1 else states

    # transformers 5 describes each layer; transformers 4 has a rule and two constants.

    def reach(self, layer: int) -> int | None:
        config = self.model.config
        if hasattr(config, "layer_types"):
            is_local = config.layer_types[layer] == "sliding_attention"
        else:
            is_local = layer % config.global_attn_every_n_layers != 0
        return config.local_attention // 2 if is_local else None

    def _rope_base(self, layer: int) -> float:
        config = self.model.config
        if hasattr(config, "rope_parameters"):
            return config.rope_parameters[config.layer_types[layer]]["rope_theta"]
        return config.global_rope_theta if self.reach(layer) is None else config.local_rope_theta


FAMILIES = {
    "bert": Bert,
    "roberta": Bert,
    "xlm-roberta": Bert,
    "camembert": Bert,
    "distilbert": DistilBert,
    "modernbert": ModernBert,
    "electra": Electra,
    "longformer": Longformer,
    "mpnet": MpNet,
}


def find_family(model: Any) -> Bert | None:
    if getattr(model.config, "position_embedding_type", "absolute").startswith("relative"):
        return None
    family = FAMILIES.get(model.config.model_type)
    return family(model) if family else None


def first_position(model: Any) -> int:
    """RoBERTa and its relatives number their positions from the padding id up."""
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    padding_id = getattr(table, "padding_idx", None)
    return 0 if padding_id is None else padding_id + 1

"""A network's weights as bytes: one msgpack dict.

Format 1 has "encoder", "vector_width", "n_labels", "step" and "weights" (safetensors).
Format 2 adds "n_known_labels", "kept_weights" (safetensors), "extras" and "sha256".
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from typing import Any

import safetensors.torch
import srsly
from torch import Tensor, nn

from ...batching.protocol import DamagedWeights
from ...errors import ShactError
from ..heads.network import Network

_FORMAT_1 = {"encoder", "vector_width", "n_labels", "step", "weights"}
_TENSORS = ("weights", "kept_weights")


@dataclass
class Saved:
    encoder: dict[str, Any]
    vector_width: int
    n_labels: int
    n_known_labels: int
    step: int
    weights: dict[str, Tensor]
    kept_weights: dict[str, Tensor] = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)  # what the gold made the network need

    @classmethod
    def of(cls, network: Network) -> "Saved":
        return cls(
            encoder=network.encoder.describe(),
            vector_width=network.vector_width,
            n_labels=network.n_labels,
            n_known_labels=network.n_known_labels,
            step=network.n_updates,
            weights=dict(network.named_parameters()),
            kept_weights=network.kept_weights(),
            extras={
                "has_gaps": network.gap_finder is not None,
                "details": network.details and network.details.sizes,
            },
        )

    def restore(self, network: Network) -> None:
        """network: a new one, on the encoder that this describes."""
        network.grow_heads(bool(self.extras.get("has_gaps")), *self.extras.get("details") or ())
        network.resize(self.n_labels, self.n_known_labels)
        network.n_updates = self.step
        _load_weights(network, self.weights)
        network.restore_kept_weights(self.kept_weights)

    def to_bytes(self) -> bytes:
        content = {part.name: getattr(self, part.name) for part in fields(self)}
        for name in _TENSORS:
            tensors = {key: t.detach().cpu().contiguous() for key, t in content[name].items()}
            content[name] = safetensors.torch.save(tensors)
        return srsly.msgpack_dumps({**content, "sha256": _checksum(content)})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Saved | None":
        """RETURNS None for a model that was saved before it had weights."""
        with reading_saved():
            content: Any = srsly.msgpack_loads(data)
            if content == {}:
                return None
            if set(content) == _FORMAT_1:
                content["n_known_labels"] = content["n_labels"]
            elif content.pop("sha256", None) != _checksum(content):
                raise DamagedWeights("its weights do not match their checksum")
            for name in content.keys() & _TENSORS:
                content[name] = safetensors.torch.load(content[name])
        return cls(**content)


@contextmanager
def reading_saved() -> Iterator[None]:
    """Around code that only takes bytes apart, and so fails only if they are damaged."""
    try:
        yield
    except DamagedWeights:
        raise
    except (ValueError, TypeError, KeyError, AttributeError, safetensors.SafetensorError) as error:
        raise DamagedWeights("it is cut short or overwritten") from error


def _checksum(content: dict[str, Any]) -> str:
    digest = hashlib.sha256()
    for name, value in sorted(content.items()):
        digest.update(value if name in _TENSORS else json.dumps(value, sort_keys=True).encode())
    return digest.hexdigest()


def _load_weights(network: nn.Module, weights: dict[str, Tensor]) -> None:
    """Parameters only: which buffers a model saves differs between transformers versions."""
    parameters = dict(network.named_parameters())
    shapes = [{(name, t.shape) for name, t in side.items()} for side in (weights, parameters)]
    if odd := sorted(shapes[0] ^ shapes[1]):
        raise ShactError(
            f"The saved weights do not fit the model in the config, first at {odd[0][0]!r}. "
            "Load the pipeline with the model settings that it was trained with."
        )
    for name, parameter in parameters.items():
        parameter.data.copy_(weights[name])

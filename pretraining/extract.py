"""From a trained pipeline to the adapter's file, whose format models/adapter/weights.py gives."""

from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor

from spacy_shact.models.adapter.weights import ENCODER_PREFIX, encoder_fingerprint, shared_weights
from spacy_shact.models.heads.network import Network


def write_adapter(trained: Network, untrained: Network, path: Path, *, rank: int) -> None:
    """untrained: the same architecture, with the encoder as it was published."""
    before = shared_weights(untrained)
    tensors: dict[str, Tensor] = {}
    for name, weight in shared_weights(trained).items():
        if not name.startswith(ENCODER_PREFIX):
            tensors |= _in_int8(name, weight)
        elif (change := weight - before[name]).any():
            if change.ndim == 2 and min(change.shape) > rank:
                left, sizes, right = torch.linalg.svd(change, full_matrices=False)
                tensors |= _in_int8(f"{name}/left", (left * sizes).T[:rank])
                tensors |= _in_int8(f"{name}/right", right[:rank])
            else:
                tensors |= _in_int8(name, change)
    path.write_bytes(save(tensors, metadata={"encoder": encoder_fingerprint(untrained)}))


def _in_int8(name: str, tensor: Tensor) -> dict[str, Tensor]:
    """A matrix gets a scale for each row. A vector stays as it is."""
    if tensor.ndim != 2:
        return {name: tensor}
    scale = tensor.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
    return {name: (tensor / scale).round().to(torch.int8).contiguous(), f"{name}/scale": scale}

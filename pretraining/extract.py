"""From a trained network to the adapter's file, whose format models/adapter/weights.py gives."""

from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor

from spacy_shact.models.adapter.weights import ENCODER_PREFIX, shared_weights
from spacy_shact.models.heads.network import Network

from .low_rank import LowRankLinear


def write_adapter(network: Network, path: Path, *, encoder: str, fingerprint: str) -> None:
    """encoder, fingerprint: the name of the published encoder, and that of its weights."""
    tensors: dict[str, Tensor] = {}
    for name, weight in shared_weights(network).items():
        if not name.startswith(ENCODER_PREFIX):
            tensors |= _in_int8(name, weight)
    for name, layer in network.named_modules():
        if isinstance(layer, LowRankLinear):
            tensors |= _in_int8(f"{name}.weight/left", layer.left.detach() * layer.scale)
            tensors |= _in_int8(f"{name}.weight/right", layer.right.detach())
    path.write_bytes(save(tensors, metadata={"encoder": fingerprint, "name": encoder}))


def _in_int8(name: str, tensor: Tensor) -> dict[str, Tensor]:
    """A matrix gets a scale for each row. A vector stays as it is."""
    tensor = tensor.cpu()
    if tensor.ndim != 2:
        return {name: tensor}
    scale = tensor.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
    return {name: (tensor / scale).round().to(torch.int8).contiguous(), f"{name}/scale": scale}

"""Moving arrays to a device and back. Only the way back waits for the device."""

from contextlib import AbstractContextManager, nullcontext

import numpy
import torch
from torch import Tensor


def upload(array: numpy.ndarray | Tensor, device: torch.device) -> Tensor:
    """A tensor is taken to be there already, as when the network is traced."""
    if isinstance(array, Tensor):
        return array
    tensor = torch.from_numpy(array)
    if device.type == "cuda" and torch.cuda.is_available():
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def fetch(*tensors: Tensor) -> list[numpy.ndarray]:
    """In one copy. A batch's word numbers are exact in float32."""
    parts = [tensor.detach().float() for tensor in tensors]
    if not parts[0].is_cpu:
        joined = torch.cat([part.flatten() for part in parts]).cpu()
        parts = list(joined.split([part.numel() for part in parts]))
    return [
        part.numpy().reshape(t.shape).astype("f" if t.is_floating_point() else "int64", copy=False)
        for part, t in zip(parts, tensors, strict=True)
    ]


def in_fp32(device: torch.device) -> AbstractContextManager:
    """For steps that 16 bits would spoil."""
    is_mixed = torch.is_autocast_enabled(device.type)
    return torch.autocast(device.type, enabled=False) if is_mixed else nullcontext()

"""Moving arrays to a device and back, and which kernels are fast on this CPU.

Only the way back waits for the device. What is fast comes from the CPU's instruction sets and not
from a timing, so that two runs agree.
"""

import os
from contextlib import AbstractContextManager, nullcontext
from functools import cache

import numpy
import torch
from torch import Tensor

# The values of oneDNN's own cap that leave out AVX-512, and then also its bf16 instructions.
_BELOW_AVX512 = {"SSE41", "AVX", "AVX2", "AVX2_VNNI", "AVX2_VNNI_2"}
_BELOW_BF16 = _BELOW_AVX512 | {"AVX512_CORE", "AVX512_CORE_VNNI"}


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


@cache
def cpu_has_bf16() -> bool:
    """Without its own instructions bf16 is emulated, and slower than fp32."""
    return _onednn_has("avx512_bf16", _BELOW_BF16)


@cache
def prefers_onednn() -> bool:
    """torch multiplies fp32 matrices with MKL, which leaves AVX-512 unused on AMD's CPUs.
    oneDNN is about twice as fast there. Only AMD has SSE4a."""
    return _onednn_has("avx512_f", _BELOW_AVX512) and _onednn_has("sse4a", set())


def _onednn_has(instructions: str, caps_without: set[str]) -> bool:
    cap = os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA", "")
    # An older torch cannot tell, and keeps to its default kernels.
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return (
        torch.backends.mkldnn.is_available()
        and bool(capabilities.get(instructions))
        and cap.upper() not in caps_without
    )

"""Which kernels are fast on this CPU.

The answers come from its instruction sets and not from a timing, so that two runs agree.
"""

import os
from functools import cache

import torch

# The values of oneDNN's own cap that leave out AVX-512, and then also its bf16 instructions.
_BELOW_AVX512 = {"SSE41", "AVX", "AVX2", "AVX2_VNNI", "AVX2_VNNI_2"}
_BELOW_BF16 = _BELOW_AVX512 | {"AVX512_CORE", "AVX512_CORE_VNNI"}


@cache
def has_fast_bf16() -> bool:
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

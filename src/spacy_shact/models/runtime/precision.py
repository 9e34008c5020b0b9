"""The number formats that a network runs and trains in."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from copy import deepcopy

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from ...errors import ShactError
from ..base.device import cpu_has_bf16
from ..encoders.base import Encoder
from ..encoders.transformer import Pretrained
from ..heads.network import Network
from .int8 import Int8Pass

_DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}
# All but cuDNN's, which builds a plan for each new shape, and no two batches agree.
_GPU_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and cpu_has_bf16()


def settle_precision(precision: str, device: torch.device, encoder: Encoder) -> str:
    """RETURNS the precision that inference will run in."""
    if precision == "auto":
        return _half_precision(device, encoder) if device.type == "cuda" else "fp32"
    if precision == ("fp16" if device.type == "cpu" else "int8"):
        raise ShactError(
            f"precision = {precision!r} does not run on this device ({device.type}). Use "
            "'int8' on CPU, 'fp16' on GPU, or 'fp32' or 'bf16' on either."
        )
    if precision == "bf16" and not has_fast_bf16(device):
        warnings.warn(
            "This device has no bf16 instructions, so precision = 'bf16' runs in fp32, which is "
            "faster here. For more speed on a CPU, set precision to 'int8'.",
            stacklevel=1,
        )
        return "fp32"
    return precision


def _half_precision(device: torch.device, encoder: Encoder) -> str:
    """fp16 is eight times as exact as bf16, but the states of some encoders overflow it."""
    if not isinstance(encoder, Pretrained):
        return "fp32"  # a shared transformer has its own setting
    if encoder.family is not None and encoder.family.has_bounded_states:
        return "fp16"
    return "bf16" if has_fast_bf16(device) else "fp32"


@contextmanager
def running_in(precision: str, device: torch.device) -> Iterator[None]:
    dtype = _DTYPES.get(precision)
    with (
        torch.autocast(device.type, dtype) if dtype else nullcontext(),
        sdpa_kernel(_GPU_KERNELS) if device.type == "cuda" else nullcontext(),
    ):
        yield


def convert(network: Network, precision: str) -> Network:
    """RETURNS a network for inference, which shares the weights that it does not convert."""
    if precision == "int8" and not isinstance(network.encoder, Pretrained):
        raise ShactError(
            "precision = 'int8' works on the component's own encoder, and this one listens to "
            "a shared transformer. Set precision to 'fp32'."
        )
    if precision == "fp32" or not isinstance(network.encoder, Pretrained):
        return network
    shared = [*network.parameters(), *network.kept_weights().values(), network.encoder.split]
    copy = deepcopy(network, {id(item): item for item in shared})
    assert isinstance(copy.encoder, Pretrained)
    if precision == "int8":
        copy.encoder.other_pass = Int8Pass(network.encoder)
        return copy
    for module in copy.encoder.modules():  # or autocast would convert them in every pass
        if isinstance(module, nn.Linear):
            module.weight = nn.Parameter(module.weight.to(_DTYPES[precision]), requires_grad=False)
    return copy

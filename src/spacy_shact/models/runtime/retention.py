"""Holding still the weights behind what a new corpus does not mark."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from ...spans.annotation import Retention
from ..base.label_layer import LabelLayer
from ..heads.network import Network

_TREE_RATE = 0.25  # beside frozen shared weights: its changes reach the old labels too


@contextmanager
def frozen_for(network: Network, retention: Retention | None) -> Iterator[None]:
    """For the forward and backward passes, which then skip those weights."""
    rows = {id(parameter) for parameter, _ in _row_rates(network, retention)}
    frozen = [
        parameter
        for name, parameter in network.named_parameters()
        if retention and parameter.requires_grad and id(parameter) not in rows
        if _is_frozen(name.partition(".")[0], retention)
    ]
    for parameter in frozen:
        parameter.requires_grad_(False)
    try:
        yield
    finally:
        for parameter in frozen:
            parameter.requires_grad_(True)


def rate_share(name: str, retention: Retention | None) -> float:
    is_slowed = retention and retention.keeps_shared and name.startswith("projection.")
    return _TREE_RATE if is_slowed else 1.0


def _is_frozen(part: str, retention: Retention) -> bool:
    if part == "gap_finder":
        return retention.keeps_discontinuous
    if part == "details":
        return retention.keeps_details
    if part == "projection" and max(retention.label_rates) > 1:
        return False  # or a new label's spans may never be in the tree
    return retention.keeps_shared


@contextmanager
def stepping_rows(network: Network, retention: Retention | None) -> Iterator[None]:
    """For the optimizer's step, which has only one learning rate for a whole layer."""
    rows = [(p, rates, p.data.clone()) for p, rates in _row_rates(network, retention)]
    for parameter, rates, _ in rows:
        if parameter.grad is not None:
            parameter.grad *= rates > 0
    yield
    for parameter, rates, before in rows:
        parameter.data.copy_(before + rates * (parameter.data - before))


def _row_rates(
    network: Network, retention: Retention | None
) -> Iterator[tuple[nn.Parameter, Tensor]]:
    """Yield each parameter of a label layer, with rates that broadcast over it."""
    for name, layer in network.named_modules() if retention else []:
        if retention and type(layer) is LabelLayer:
            rates = torch.tensor(retention.label_rates).to(layer.bias.device)
            if name.startswith("gap_finder.") and retention.keeps_discontinuous:
                rates = rates * (rates > 1)  # only new labels
            yield layer.weight, rates[:, None]
            yield layer.bias, rates

"""Optimiser steps: Thinc's settings and state, with torch's fused kernel."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from thinc.api import Optimizer, torch2xp, xp2torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

Key = tuple[int, str]
# Once the averages move slowly, only some updates pay for a pass over them.
_SLOW_AVERAGES_FROM, _AVERAGES_STRIDE = 50, 5


@dataclass
class Learner:
    key: Key  # of its state in the optimiser
    parameter: nn.Parameter
    lr_scale: float


def step(optimizer: Optimizer, learners: list[Learner]) -> None:
    """Update the parameters from their gradients, and drop those."""
    gradients: list[Any] = [learner.parameter.grad for learner in learners]
    excess = None  # what clipping divides the gradients by
    if optimizer.grad_clip:
        excess = (nn.utils.get_total_norm(gradients) / optimizer.grad_clip).clamp(min=1)
    if optimizer.averages is not None:
        for learner in learners:
            # Thinc starts an average at zero, which wrecks a trained model for many updates.
            if learner.key not in optimizer.averages:
                optimizer.averages[learner.key] = _array(learner.parameter.data.clone())
    if _is_adamw(optimizer):
        for lr_scale in {learner.lr_scale for learner in learners}:
            _fused_step(optimizer, [x for x in learners if x.lr_scale == lr_scale], excess)
    else:
        for learner in learners:
            _thincs_step(optimizer, learner, excess)
    for learner in learners:
        learner.parameter.grad = None


def _is_adamw(optimizer: Optimizer) -> bool:
    is_adam = type(optimizer) is Optimizer and optimizer.b1 > 0 and optimizer.b2 > 0
    return (
        is_adam and not optimizer.use_radam and (optimizer.L2_is_weight_decay or not optimizer.L2)
    )


def _fused_step(optimizer: Optimizer, learners: list[Learner], excess: Tensor | None) -> None:
    """One pass over memory, where Thinc's own step makes a dozen."""
    weights = [learner.parameter.data for learner in learners]
    moments: list[list[Tensor]] = [[], []]
    for learner, weight in zip(learners, weights, strict=True):
        for table, tensors in zip((optimizer.mom1, optimizer.mom2), moments, strict=True):
            if learner.key not in table:
                table[learner.key] = _array(torch.zeros_like(weight))
            tensors.append(_tensor(table[learner.key], weight))
    counts = [optimizer.nr_update[learner.key] for learner in learners]
    adamw(
        weights,
        [learner.parameter.grad for learner in learners],  # type: ignore[misc]
        moments[0],
        moments[1],
        [],
        [count.clone() for count in weights[0].new_tensor(counts)],
        fused=True,
        grad_scale=excess,
        amsgrad=False,
        beta1=optimizer.b1,
        beta2=optimizer.b2,
        lr=optimizer.learn_rate * learners[0].lr_scale,
        weight_decay=optimizer.L2,
        eps=optimizer.eps,
        maximize=False,
    )
    for learner, weight, count in zip(learners, weights, counts, strict=True):
        optimizer.nr_update[learner.key] = count + 1
        # At Thinc's own pace, but from the second update: `spacy train` scores the first, and
        # that row should show the model that it started from.
        stride = 1 if count < _SLOW_AVERAGES_FROM else _AVERAGES_STRIDE
        if optimizer.averages is not None and count and count % stride == 0:
            pace = max(9 / (11 + count), 1e-4)
            average = _tensor(optimizer.averages[learner.key], weight)
            average.lerp_(weight, 1 - (1 - pace) ** stride)


def _thincs_step(optimizer: Optimizer, learner: Learner, excess: Tensor | None) -> None:
    weight, gradient = learner.parameter.data, learner.parameter.grad
    assert gradient is not None
    if excess is not None:
        gradient /= excess
    updated, _ = optimizer(learner.key, _array(weight), _array(gradient), lr_scale=learner.lr_scale)
    weight.copy_(_tensor(updated, weight))


@contextmanager
def swapped(pairs: list[tuple[nn.Parameter, Any]]) -> Iterator[None]:
    """Give parameters the values of arrays for a while, with no copy of either."""
    originals = [parameter.data for parameter, _ in pairs]
    for parameter, array in pairs:
        parameter.data = _tensor(array, parameter.data)
    try:
        yield
    finally:
        for (parameter, _), original in zip(pairs, originals, strict=True):
            parameter.data = original


def _array(tensor: Tensor) -> Any:
    """A flat view for Thinc. Like `_tensor`, it shares the memory."""
    return torch2xp(tensor.flatten())


def _tensor(array: Any, like: Tensor) -> Tensor:
    return xp2torch(array, device=like.device).view_as(like)

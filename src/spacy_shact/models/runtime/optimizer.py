"""Optimiser steps: Thinc's settings and state, with torch's fused kernel.

The fused step keeps its state in the optimiser's tables as flat tensors. Thinc's arrays would be
copies on Apple's GPU, where a change in place is lost.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy
import torch
from thinc.api import Optimizer, torch2xp, xp2torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from ...errors import check_range
from ..base.device import upload

Key = tuple[int, str]
# Once the averages move slowly, only some updates pay for a pass over them.
_SLOW_AVERAGES_FROM, _AVERAGES_STRIDE = 50, 5


@dataclass(frozen=True)
class Warmup:
    """The `model.warmup` block of a config: over how many updates the learning rate rises.

    A new optimiser takes full-sized steps in noisy directions, which undo what was learned.
    """

    encoder_steps: int = 30  # in a new model, for the pretrained weights alone
    fine_tuning_steps: int = 200  # in a trained model
    label_steps: int = 10  # there, for the label layers, which may be new

    def __post_init__(self) -> None:
        for name, n_steps in vars(self).items():
            check_range(f"model.warmup.{name}", n_steps, 0)

    def share(
        self, n_updates: int, is_fine_tuning: bool, is_encoder: bool, is_label: bool
    ) -> float:
        """RETURNS the share of its rate at which a weight learns after so many updates."""
        if is_fine_tuning:
            n_steps = self.label_steps if is_label else self.fine_tuning_steps
        else:
            n_steps = self.encoder_steps if is_encoder else 0
        return (n_updates + 1) / max(n_steps, n_updates + 1)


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
    is_fused = _is_adamw(optimizer)
    if excess is not None and not (is_fused and excess.device.type in ("cpu", "cuda")):
        for gradient in gradients:  # only those two kernels divide as they go
            gradient /= excess
        excess = None
    for learner in learners:
        # Thinc starts an average at zero, which wrecks a trained model for many updates.
        if optimizer.averages is not None and learner.key not in optimizer.averages:
            start: Any = learner.parameter.data.flatten().clone()
            start = start if is_fused else torch2xp(start)
            optimizer.averages[learner.key] = start
    if is_fused:
        for lr_scale in {learner.lr_scale for learner in learners}:
            _fused_step(optimizer, [x for x in learners if x.lr_scale == lr_scale], excess)
    else:
        for learner in learners:
            _thincs_step(optimizer, learner)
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
    counts = [optimizer.nr_update[learner.key] for learner in learners]
    adamw(
        weights,
        [learner.parameter.grad for learner in learners],  # type: ignore[misc]
        [_state(optimizer.mom1, learner) for learner in learners],
        [_state(optimizer.mom2, learner) for learner in learners],
        [],
        [count.clone() for count in upload(numpy.array(counts, "f"), weights[0].device)],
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
            _state(optimizer.averages, learner).lerp_(weight, 1 - (1 - pace) ** stride)


def _state(table: dict[Key, Any], learner: Learner) -> Tensor:
    """RETURNS a view to change in place. A checkpoint may have put an array in the table."""
    weight, state = learner.parameter.data, table.get(learner.key)
    if not isinstance(state, Tensor) or state.device != weight.device:
        state = torch.zeros_like(weight) if state is None else _tensor(state, weight)
        state = table[learner.key] = state.flatten()
    return state.view_as(weight)


def _thincs_step(optimizer: Optimizer, learner: Learner) -> None:
    weight, gradient = learner.parameter.data, learner.parameter.grad
    assert gradient is not None
    arrays: Any = torch2xp(weight.flatten()), torch2xp(gradient.flatten())
    updated, _ = optimizer(learner.key, arrays[0], arrays[1], lr_scale=learner.lr_scale)
    weight.copy_(_tensor(updated, weight))


@contextmanager
def swapped(pairs: list[tuple[nn.Parameter, Any]]) -> Iterator[None]:
    """Give parameters the values of arrays for a while."""
    originals = [parameter.data for parameter, _ in pairs]
    for parameter, array in pairs:
        parameter.data = _tensor(array, parameter.data)
    try:
        yield
    finally:
        for (parameter, _), original in zip(pairs, originals, strict=True):
            parameter.data = original


def _tensor(array: Any, like: Tensor) -> Tensor:
    tensor = array if isinstance(array, Tensor) else xp2torch(array, device=like.device)
    return tensor.to(like.device).view_as(like)

from copy import deepcopy

import pytest
import torch
from thinc.api import SGD, Adam, RAdam

from spacy_shact.models.runtime.optimizer import Learner, step, swapped


@pytest.mark.parametrize("make", [Adam, RAdam, SGD])
def test_a_step_is_thincs_own(make):
    torch.manual_seed(0)
    ours = torch.nn.Linear(5, 3)
    theirs = deepcopy(ours)
    our_optimizer, their_optimizer = (make(0.01, L2=0.1, grad_clip=0.0) for _ in range(2))
    for _ in range(4):
        learners = []
        for i, (own, other) in enumerate(zip(ours.parameters(), theirs.parameters(), strict=True)):
            own.grad = torch.randn_like(own)
            their_optimizer(
                (0, str(i)), other.data.numpy(), own.grad.numpy().copy(), lr_scale=i + 1
            )
            learners.append(Learner((0, str(i)), own, i + 1))
        step(our_optimizer, learners)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=2e-4, rtol=1e-3)
    assert ours.weight.grad is None


def test_averages_start_at_the_weights_and_swap_back():
    weight, optimizer = torch.nn.Parameter(torch.full((2,), 5.0)), Adam(1.0)
    seen = []
    for _ in range(2):
        weight.grad = torch.ones(2)
        step(optimizer, [Learner((0, "w"), weight, 1.0)])
        with swapped([(weight, optimizer.averages[0, "w"])]):
            seen.append(weight[0].item())
    assert [*seen, weight[0].item()] == pytest.approx([5, 3.5, 3], abs=1e-4)


@pytest.mark.parametrize("make", [Adam, RAdam, SGD])
def test_clipping_bounds_the_norm_of_the_whole_gradient(make):
    results = []
    for clip, second in [(5.0, [30.0, 40.0]), (0.0, [3.0, 4.0])]:
        weights, optimizer = [torch.nn.Parameter(torch.ones(1)) for _ in "ab"], make(0.1)
        optimizer.grad_clip = clip
        for gradients in ([1.0, -2.0], second):
            for weight, gradient in zip(weights, gradients, strict=True):
                weight.grad = torch.tensor([gradient])
            step(optimizer, [Learner((0, str(i)), w, 1.0) for i, w in enumerate(weights)])
        results.append([weight.item() for weight in weights])
    assert results[0] == pytest.approx(results[1], abs=1e-5)

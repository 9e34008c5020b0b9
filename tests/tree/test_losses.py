import math

import pytest
import torch

from spacy_shact.tree.clustering import gap_tree, pair_distances
from spacy_shact.tree.losses import rank_loss, ratio_loss

LENGTHS = torch.tensor([6, 4, 1])
ALL_SPANS = [(row, s, e) for row, n in enumerate([6, 4, 1]) for e in range(n + 1) for s in range(e)]


@pytest.mark.parametrize(("row", "start", "end"), ALL_SPANS)
def test_losses_equal_their_formulas(row, start, end):
    torch.manual_seed(0)
    gaps, distances = torch.rand(3, 5), pair_distances(torch.randn(3, 6, 4))
    gold, n_words = torch.tensor([[row, start, end]]), int(LENGTHS[row])

    edges = [gaps[row, word - 1] for word in (start, end) if 0 < word < n_words]
    odds = sum(math.exp(8 * (g - edge)) for g in gaps[row, start : end - 1] for edge in edges)
    assert rank_loss(gaps, LENGTHS, gold, sharpness=8) == pytest.approx(math.log1p(odds), abs=1e-5)

    inside = range(start, end)
    outward = [distances[row, i, j] for i in inside for j in range(n_words) if j not in inside]
    widest = max(distances[row, i, j] for i in inside for j in inside)
    expected = float((widest + 1) / (min(outward) + 1)) if outward else 0
    assert ratio_loss(distances, LENGTHS, gold) == pytest.approx(expected, abs=1e-5)


def test_descending_the_rank_loss_puts_nested_gold_in_the_tree():
    gaps = torch.zeros(1, 7, requires_grad=True)
    gold, lengths = torch.tensor([[0, 1, 7], [0, 3, 6], [0, 4, 6], [0, 0, 8]]), torch.tensor([8])
    for _ in range(50):
        gaps.data -= (
            0.01 * torch.autograd.grad(rank_loss(gaps, lengths, gold, sharpness=8), gaps)[0]
        )
    merges = gap_tree(gaps.detach(), lengths)
    nodes = set(zip(merges.starts[0].tolist(), merges.ends[0].tolist(), strict=True))
    assert {(1, 7), (3, 6), (4, 6)} <= nodes

"""The trees and tree losses that a config can choose."""

from dataclasses import dataclass

from torch import Tensor

from ...tree.clustering import Merges, gap_tree, linkage_tree
from ...tree.losses import rank_loss, ratio_loss
from .distances import Space


class GapTree:
    """One tree a segment: more trees hold more gold, and lower F1."""

    needs_vectors = False

    def __call__(self, space: Space) -> Merges:
        return gap_tree(space.gaps.detach(), space.lengths)


class LinkageTree(GapTree):
    needs_vectors = True

    def __call__(self, space: Space) -> Merges:
        return linkage_tree(space.all_pairs(), space.lengths)


class RatioLoss:
    needs_vectors = True

    def __call__(self, space: Space, gold: Tensor) -> Tensor:
        return ratio_loss(space.all_pairs(), space.lengths, gold)


@dataclass
class RankLoss:
    sharpness: float
    needs_vectors = False

    def __call__(self, space: Space, gold: Tensor) -> Tensor:
        return rank_loss(space.gaps, space.lengths, gold, sharpness=self.sharpness)

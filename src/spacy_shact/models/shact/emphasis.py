"""How much a missed gold span costs, beside a false one.

Plain cross-entropy errs towards missing spans, and most of all those with a rare label.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

_MISS = 1.4
_RARITY_POWER, _MAX_RARITY = 0.25, 3


class Emphasis:
    def __init__(self) -> None:
        self.label_counts = torch.zeros(0)  # of the gold in all updates so far

    def weights(self, truth: Tensor) -> Tensor:
        """Count truth (n_spans, n_labels) in. RETURNS (n_labels,)."""
        counts = self.label_counts.to(truth.device)
        self.label_counts = pad(counts, (0, truth.shape[1] - len(counts))) + truth.sum(dim=0)
        counts = self.label_counts + 1
        typical = counts.square().sum() / counts.sum()  # the count of an average span's label
        return _MISS * ((typical / counts) ** _RARITY_POWER).clamp(1, _MAX_RARITY)

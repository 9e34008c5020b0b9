"""From one logit per label to scores and losses. All tensors are (n_spans, n_labels)."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad


class Sigmoid:
    """Each label is its own decision."""

    def scores(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def loss(self, logits: Tensor, truth: Tensor, known: Tensor) -> Tensor:
        """known: how much each verdict counts; zero where the gold says neither way."""
        return binary_cross_entropy_with_logits(logits, truth, known.float(), reduction="sum")


class Softmax(Sigmoid):
    """The labels compete with each other and with a null class, whose logit is zero."""

    def scores(self, logits: Tensor) -> Tensor:
        """Only the argmax keeps its score, so no threshold can accept another label."""
        scores = pad(logits, (1, 0)).softmax(dim=1)
        is_best = torch.zeros_like(scores).scatter(1, scores.argmax(dim=1, keepdim=True), 1.0)
        return (scores * is_best)[:, 1:]

    def loss(self, logits: Tensor, truth: Tensor, known: Tensor) -> Tensor:
        is_gold = truth > 0.5  # smoothing does not apply to a choice of one label
        # A span outside the gold may be null, or any label that nobody looked for.
        is_right = torch.where(
            is_gold.any(dim=1, keepdim=True),
            pad(is_gold, (1, 0)),
            pad(known == 0, (1, 0), value=True),
        )
        log_scores = pad(logits, (1, 0)).log_softmax(dim=1)
        return -log_scores.masked_fill(~is_right, -torch.inf).logsumexp(dim=1).sum()

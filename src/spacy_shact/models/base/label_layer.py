"""From spans' states to one logit per label, and from those to scores and losses.

Logits, scores and targets are (n_spans, n_labels).
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, linear, pad

from .device import in_fp32

_NEVER = -1e4  # a logit whose score is exactly zero


class LabelLayer(nn.Module):
    """A linear layer with one output per label, which can grow."""

    def __init__(self, width: int, prior: float = -6.0, later_prior: float | None = None) -> None:
        """prior: a new label's logit. Nearly all candidates are wrong, so it starts low.
        later_prior: the same, if it is another for the labels that follow the first ones.
        """
        super().__init__()
        self.prior, self.later_prior = prior, later_prior
        self.weight = nn.Parameter(torch.zeros(0, width))
        self.bias = nn.Parameter(torch.zeros(0))
        # Labels beyond these stay silent, so that adding one changes no result: not through
        # a softmax, a threshold of zero or pruning.
        self.n_known = 0

    def resize(self, n_labels: int, n_known: int) -> None:
        self.n_known = n_known
        if n_new := n_labels - len(self.bias):
            is_later = len(self.bias) > 0 and self.later_prior is not None
            prior = self.later_prior if is_later else self.prior
            self.weight = nn.Parameter(pad(self.weight.detach(), (0, 0, 0, n_new)))
            self.bias = nn.Parameter(pad(self.bias.detach(), (0, n_new), value=prior))

    def forward(self, states: Tensor) -> Tensor:
        """states (n_spans, width) -> logits (n_spans, n_labels), in float32 at any precision."""
        with in_fp32(states.device):
            logits = linear(states.float(), self.weight, self.bias)
        if (n_silent := max(len(self.bias) - self.n_known, 0)) and not self.training:
            return pad(logits[:, : self.n_known], (0, n_silent), value=_NEVER)
        return logits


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

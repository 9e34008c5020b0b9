"""The one kind of layer whose size follows the labels."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from .device import in_fp32

_NEVER = -1e4  # a logit whose score is exactly zero


class LabelLayer(nn.Module):
    """A linear layer with one output per label, which can grow."""

    def __init__(self, width: int, prior: float = -6.0) -> None:
        """prior: a new label's logit. Nearly all candidates are wrong, so it starts low."""
        super().__init__()
        self.prior = prior
        self.weight = nn.Parameter(torch.zeros(0, width))
        self.bias = nn.Parameter(torch.zeros(0))
        # Labels beyond these stay silent, so that adding one changes no result: not through
        # a softmax, a threshold of zero or pruning.
        self.n_known = 0

    def resize(self, n_labels: int, n_known: int) -> None:
        self.n_known = n_known
        if n_new := n_labels - len(self.bias):
            self.weight = nn.Parameter(pad(self.weight.detach(), (0, 0, 0, n_new)))
            self.bias = nn.Parameter(pad(self.bias.detach(), (0, n_new), value=self.prior))

    def forward(self, states: Tensor) -> Tensor:
        """states (n_spans, width) -> logits (n_spans, n_labels), in float32 at any precision."""
        with in_fp32(states.device):
            logits = linear(states.float(), self.weight, self.bias)
        if (n_silent := max(len(self.bias) - self.n_known, 0)) and not self.training:
            return pad(logits[:, : self.n_known], (0, n_silent), value=_NEVER)
        return logits

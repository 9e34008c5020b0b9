"""Discontinuous mentions, found by walking from each cut between words to the next.

    | renal | or hepatic | failure |        the trail (0, 1, 3, 4), then a label
    0       1            3         4

A trail starts at any word. Each step looks at the next `REACH` cuts, and scores each on its
own, so trails branch, and mentions share words freely. Only likely trails go on, and at most
one for each word of the segment: the cost is linear in the segment's length. No fragment has
to be a candidate of the architecture that finds the continuous spans.
"""

from dataclasses import dataclass

import numpy
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, gelu, logsigmoid, pad

from ...batching.arrays import Trails
from ...constants import MAX_FRAGMENTS, REACH
from ..base.batch import Batch
from ..base.label_layer import LabelLayer
from ..base.ragged import Ragged

_WIDTH = 128
_GOES_ON = 0.06  # the score that a trail needs
_N_DISTANCE_BINS = 13
_MISS = 2.5  # the weight of gold in the loss: a mention needs five right decisions in a row
_STRIDES = (1, 2, 4)


@dataclass
class _Level:
    """Trails with the same number of cuts."""

    cuts: Tensor  # (n_trails, n_cuts), in the batch's word numbers
    states: Tensor  # (n_trails, width)
    logits: Tensor  # (n_trails,): whether a mention begins so

    def take(self, rows: Tensor) -> "_Level":
        return _Level(
            self.cuts[rows], self.states.index_select(0, rows), self.logits.index_select(0, rows)
        )


class _Neighbours(nn.Module):
    """Mixes each word with the two that lie `stride` words away in its segment."""

    def __init__(self, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.mix = nn.Linear(3 * _WIDTH, _WIDTH)
        self.norm = nn.LayerNorm(_WIDTH)

    def forward(self, words: Tensor, segments: Ragged) -> Tensor:
        active = gelu(words)
        is_early = (segments.column < self.stride)[:, None]
        before = active.roll(self.stride, 0).masked_fill(is_early, 0)
        after = active.masked_fill(is_early, 0).roll(-self.stride, 0)
        return self.norm(words + self.mix(torch.cat([before, active, after], dim=1)))


class _Step(nn.Module):
    """Extends trails by a fragment, or by a gap."""

    def __init__(self) -> None:
        super().__init__()
        self.query = nn.Linear(_WIDTH, _WIDTH)
        self.distance = nn.Embedding(_N_DISTANCE_BINS, _WIDTH)
        nn.init.normal_(self.distance.weight, std=0.1)
        self.mix = nn.Linear(4 * _WIDTH, _WIDTH)
        self.out = nn.Linear(_WIDTH, _WIDTH)
        self.dropout = nn.Dropout()
        self.norm = nn.LayerNorm(_WIDTH)
        self.verdict = nn.Linear(_WIDTH, 1)

    def forward(
        self, states: Tensor, words: Tensor, passed: Tensor, distances: Tensor
    ) -> tuple[Tensor, Tensor]:
        """states, words, passed (n_steps, width): the trail so far, the word inside the new
        cut, and the mean of the words stepped over. RETURNS the new states, and logits."""
        bins = (2 * distances.log2() + 1e-3).long()
        seen = torch.cat([states, words, self.query(states) * words, passed], dim=1)
        hidden = self.dropout(gelu(self.mix(seen) + self.distance(bins)))
        return self.norm(states + words + self.out(hidden)), self.verdict(hidden)[:, 0].float()


class DiscontinuousHead(nn.Module):
    def __init__(self, encoder_width: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout()
        self.read = nn.Linear(encoder_width, _WIDTH)
        self.neighbours = nn.ModuleList(map(_Neighbours, _STRIDES))
        hidden, logit = nn.Linear(_WIDTH, _WIDTH), nn.Linear(_WIDTH, 1)
        self.opening = nn.Sequential(hidden, nn.GELU(), logit)
        # Few words open such a mention, and a head that joins a trained model must find none.
        nn.init.constant_(logit.bias, -5.0)
        self.steps = nn.ModuleList(_Step() for _ in ("gap", "first fragment", "later fragment"))
        self.naming = nn.Sequential(nn.Linear(_WIDTH, _WIDTH), nn.GELU())
        self.labels = LabelLayer(_WIDTH, prior=-2.0)

    def predict(self, pieces: Tensor, batch: Batch) -> Trails:
        """pieces (n_pieces, encoder_width): the encoder's last states."""
        words, sums = self._read(pieces, batch)
        level, cuts, scores = self._open(words), [], []
        while True:
            level = level.take(_likely(level, batch.segments, _GOES_ON).nonzero()[:, 0])
            n_trails, n_cuts = level.cuts.shape
            cuts.append(pad(level.cuts, (0, 2 * MAX_FRAGMENTS - n_cuts), value=-1))
            if _is_whole(n_cuts):
                scores.append(self._name(level).sigmoid())
            else:
                scores.append(level.logits.new_zeros(n_trails, len(self.labels.bias)))
            if not n_trails or n_cuts == 2 * MAX_FRAGMENTS:
                break
            level, _ = self._extend(level, words, sums, batch.segments)
        return Trails(
            torch.cat(cuts).cpu().numpy(), torch.cat(scores).cpu().numpy().astype(numpy.float32)
        )

    def loss(self, pieces: Tensor, batch: Batch) -> Tensor:
        """Gold trails always go on, and so do the likely wrong ones, to be corrected later."""
        targets = batch.targets
        assert targets is not None
        gold, segments = targets.discontinuous, batch.segments
        words, sums = self._read(pieces, batch)
        level, loss = self._open(words), pieces.new_zeros((), dtype=torch.float32)
        # The gold mentions that have cuts left, and the trail that each of them is on.
        cuts, labels, rows = pad(gold.cuts, (0, 1), value=-1), gold.labels, gold.cuts[:, 0]
        while len(level.cuts):
            n_cuts = level.cuts.shape[1]
            known = gold.known[segments.row[level.cuts[:, 0]]]
            is_gold = torch.zeros_like(known).index_fill(0, rows, True)
            loss = loss + _cross_entropy(level.logits, is_gold, known)
            kept = is_gold | (known & _likely(level, segments, _GOES_ON / 2))
            level, rows = level.take(kept.nonzero()[:, 0]), kept.cumsum(0)[rows] - 1
            ends_here = cuts[:, n_cuts] < 0
            if _is_whole(n_cuts):
                annotated = targets.annotated[segments.row[level.cuts[:, 0]]]
                truth = torch.zeros_like(annotated)
                truth[rows[ends_here], labels[ends_here]] = True
                loss = loss + _cross_entropy(self._name(level), truth, annotated)
            if n_cuts == 2 * MAX_FRAGMENTS:
                break
            cuts, labels, rows = cuts[~ends_here], labels[~ends_here], rows[~ends_here]
            level, firsts = self._extend(level, words, sums, segments)
            rows = firsts[rows] + cuts[:, n_cuts] - cuts[:, n_cuts - 1] - 1
        return loss

    def _read(self, pieces: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """RETURNS the words' states (n_words, width), and their running sums in each segment."""
        segments = batch.segments
        first, last = (pieces.index_select(0, i) for i in (batch.first_pieces, batch.last_pieces))
        words = self.read(self.dropout(first + last))
        for mix in self.neighbours:
            words = mix(words, segments)
        return words, segments.unpad(segments.pad(words.float()).cumsum(dim=1))

    def _open(self, words: Tensor) -> _Level:
        cuts = torch.arange(len(words), device=words.device)[:, None]
        return _Level(cuts, words, self.opening(words)[:, 0].float())

    def _extend(
        self, level: _Level, words: Tensor, sums: Tensor, segments: Ragged
    ) -> tuple[_Level, Tensor]:
        """RETURNS every trail's continuations, nearest first, and where each trail's begin."""
        n_cuts = level.cuts.shape[1]
        closes = n_cuts % 2  # 1 if the new cut ends a fragment, 0 if it starts one
        last_cut = (
            (segments.offsets + segments.lengths)[segments.row[level.cuts[:, 0]]] - 1 + closes
        )
        counts = (last_cut - level.cuts[:, -1]).clamp(0, REACH)
        firsts = counts.cumsum(0) - counts
        parents = torch.repeat_interleave(counts)
        distances = torch.arange(len(parents), device=words.device) - firsts[parents] + 1
        old = level.cuts[parents, -1]
        new = old + distances
        total = sums.index_select(0, new - 1) - (sums - words).index_select(0, old)
        states, logits = self.steps[closes * min(n_cuts, 2)](
            level.states.index_select(0, parents),
            words.index_select(0, new - closes),
            total / distances[:, None],
            distances,
        )
        # A step starts from the odds of the trail so far, and may raise them.
        logits = logits + logsigmoid(level.logits).index_select(0, parents)
        return _Level(torch.cat([level.cuts[parents], new[:, None]], dim=1), states, logits), firsts

    def _name(self, level: _Level) -> Tensor:
        """RETURNS logits (n_trails, n_labels)."""
        return self.labels(self.naming(level.states)) + logsigmoid(level.logits)[:, None]


def _is_whole(n_cuts: int) -> bool:
    return n_cuts >= 4 and n_cuts % 2 == 0


def _likely(level: _Level, segments: Ragged, floor: float) -> Tensor:
    """RETURNS (n_trails,): True for those that reach the floor, up to a segment's length."""
    segment = segments.row[level.cuts[:, 0]]  # ascending
    order = level.logits.argsort(descending=True, stable=True)
    order = order[segment[order].argsort(stable=True)]
    rank = order.argsort() - torch.searchsorted(segment, segment)
    return (level.logits.sigmoid() >= floor) & (rank < segments.lengths[segment])


def _cross_entropy(logits: Tensor, truth: Tensor, known: Tensor) -> Tensor:
    weights = known * torch.where(truth, _MISS, 1.0)
    return binary_cross_entropy_with_logits(logits, truth.float(), weights, reduction="sum")

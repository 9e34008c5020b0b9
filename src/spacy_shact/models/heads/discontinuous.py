"""Scores the paths of `batching/beam_search.py`, which lead to discontinuous mentions."""

import numpy
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid, pad

from ...batching import beam_search
from ...batching.arrays import SearchPaths
from ..base.batch import Batch, Ragged
from ..base.device import fetch, upload
from ..base.fast_cpu_layers import Gelu, gelu
from ..base.label_layer import LabelLayer

_WIDTH = 128
_N_DISTANCE_BINS = 13
_MISS = 2.5  # the weight of gold in the loss: a mention needs five right decisions in a row
_STRIDES = (1, 2, 4)

# SearchPaths with the same number of cuts: their states (n_paths, width), and logits (n_paths,)
# for whether a mention begins so.
Level = tuple[Tensor, Tensor]


class _Neighbours(nn.Module):
    """Mixes each word with the two that lie `stride` words away in its segment."""

    def __init__(self, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.mix = nn.Linear(3 * _WIDTH, _WIDTH)
        self.norm = nn.LayerNorm(_WIDTH)

    def forward(self, words: Tensor, segments: Ragged) -> Tensor:
        active, stride = gelu(words), self.stride
        is_early = (segments.column < stride)[:, None]
        before = pad(active, (0, 0, stride, 0))[:-stride].masked_fill(is_early, 0)
        after = pad(active.masked_fill(is_early, 0), (0, 0, 0, stride))[stride:]
        return self.norm(words + self.mix(torch.cat([before, active, after], dim=1)))


class _Step(nn.Module):
    """Extends paths by a fragment, or by the words that are left out before the next."""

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

    def forward(self, words: Tensor, sums: Tensor, level: Level, steps: beam_search.Steps) -> Level:
        """words, sums: from `DiscontinuousHead.open`."""
        parents, old, new, inside = (upload(x, words.device) for x in vars(steps).values())
        states, logits = (part.index_select(0, parents) for part in level)
        word, distances = words.index_select(0, inside), (new - old).float()
        before = sums.index_select(0, old) - words.index_select(0, old)
        passed = (sums.index_select(0, new - 1) - before) / distances[:, None]
        seen = torch.cat([states, word, self.query(states) * word, passed], dim=1)
        bins = (2 * distances.log2() + 1e-3).long()
        hidden = self.dropout(gelu(self.mix(seen) + self.distance(bins)))
        # A step starts from the odds of the path so far, and may raise them.
        logits = self.verdict(hidden)[:, 0].float() + logsigmoid(logits)
        return self.norm(states + word + self.out(hidden)), logits


class DiscontinuousHead(nn.Module):
    def __init__(self, encoder_width: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout()
        self.read = nn.Linear(encoder_width, _WIDTH)
        self.neighbours = nn.ModuleList(map(_Neighbours, _STRIDES))
        hidden, logit = nn.Linear(_WIDTH, _WIDTH), nn.Linear(_WIDTH, 1)
        self.opening = nn.Sequential(hidden, Gelu(), logit)
        # Few words open such a mention, and a head that joins a trained model must find none.
        nn.init.constant_(logit.bias, -5.0)
        self.steps = nn.ModuleList(_Step() for _ in beam_search.STEP_KINDS)
        self.naming = nn.Sequential(nn.Linear(_WIDTH, _WIDTH), Gelu())
        # Fine-tuning may add a label and never train this head, which must then not give it.
        self.labels = LabelLayer(_WIDTH, prior=-2.0, later_prior=-6.0)

    def open(self, pieces: Tensor, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """pieces (n_pieces, encoder_width): the encoder's last states.

        RETURNS the words' states (n_words, width), their running sums in each segment, and for
            each word the logit of opening a mention.
        """
        segments, words = batch.segments, self.read(self.dropout(batch.word_ends(pieces)))
        for mix in self.neighbours:
            words = mix(words, segments)
        sums = segments.unpad(segments.pad(words.float()).cumsum(dim=1))
        return words, sums, self.opening(words)[:, 0].float()

    def name(self, level: Level, rows: numpy.ndarray) -> Tensor:
        """RETURNS logits (n_rows, n_labels)."""
        states, logits = (part.index_select(0, upload(rows, part.device)) for part in level)
        return self.labels(self.naming(states)) + logsigmoid(logits)[:, None]

    def predict(self, pieces: Tensor, batch: Batch) -> SearchPaths:
        words, sums, logits = self.open(pieces, batch)

        def step(kind: int, level: Level, steps: beam_search.Steps) -> tuple[Level, numpy.ndarray]:
            level = self.steps[kind](words, sums, level, steps)
            return level, fetch(level[1])[0]

        def name(level: Level, rows: numpy.ndarray) -> numpy.ndarray:
            return fetch(self.name(level, rows).sigmoid())[0]

        segments, n_labels = batch.layout.segments, len(self.labels.bias)
        return beam_search.walk(segments, (words, logits), fetch(logits)[0], step, name, n_labels)

    def loss(self, pieces: Tensor, batch: Batch) -> Tensor:
        """Gold paths always go on, and so do the likely wrong ones, to be corrected later."""
        targets, segments = batch.targets, batch.layout.segments
        words, sums, logits = self.open(pieces, batch)
        level, cuts, loss = (words, logits), numpy.arange(len(words))[:, None], logits.new_zeros(())
        # The gold mentions that have not ended yet. One more -1 ends even the longest.
        gold_cuts = numpy.pad(targets.discontinuous_cuts, [(0, 0), (0, 1)], constant_values=-1)
        gold_labels = targets.discontinuous_labels
        gold_rows = gold_cuts[:, 0]  # of this level; in the first, each word has its own
        while True:
            n_cuts, segment = cuts.shape[1], segments.row[cuts[:, 0]]
            is_known = targets.knows_discontinuous[segment]
            is_gold = numpy.isin(numpy.arange(len(cuts)), gold_rows)
            loss = loss + _cross_entropy(level[1], is_gold, is_known)

            is_likely = beam_search.likely(
                segments, cuts, fetch(level[1])[0], beam_search.GOES_ON / 2
            )
            rows = numpy.flatnonzero(is_gold | (is_known & is_likely))
            ends_here = gold_cuts[:, n_cuts] < 0
            if beam_search.is_whole(n_cuts):
                annotated = targets.annotated[segment[rows]]
                truth = numpy.zeros_like(annotated)
                truth[rows.searchsorted(gold_rows[ends_here]), gold_labels[ends_here]] = True
                loss = loss + _cross_entropy(self.name(level, rows), truth, annotated)

            cuts, steps = beam_search.extend(segments, cuts, rows)
            if not len(cuts):
                return loss
            level = self.steps[beam_search.step_kind(n_cuts)](words, sums, level, steps)
            gold_cuts, gold_labels = gold_cuts[~ends_here], gold_labels[~ends_here]
            gold_rows = steps.rows_of(gold_rows[~ends_here], gold_cuts[:, n_cuts])


def _cross_entropy(logits: Tensor, truth: numpy.ndarray, known: numpy.ndarray) -> Tensor:
    tables = numpy.array([truth, known * numpy.where(truth, _MISS, 1)], dtype=numpy.float32)
    targets, weights = upload(tables, logits.device)
    return binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")

"""Levers on trial: each is a variation on the default model that the product does not offer."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from spacy.util import registry
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, gelu

from spacy_shact.models import architectures
from spacy_shact.models.batch import Batch, Candidates
from spacy_shact.models.bilstm import BiLstm
from spacy_shact.models.encoder import Encoded
from spacy_shact.models.grid import Grid
from spacy_shact.models.pooled import Stage
from spacy_shact.models.shact import Shact
from spacy_shact.models.span_stack import Refine
from spacy_shact.tree.candidates import list_nodes


@dataclass
class Levers:
    hard_negatives: bool = False
    smoothing: float = 0.0
    recall_weight: float = 1.0
    masking: float = 0.0
    ties: float = 0.0
    characters: bool = False
    attention: bool = False
    cases: bool = True
    markers_alone: bool = False
    outside: bool = False
    mix: bool = False
    residual: bool = False


@registry.architectures("trial.Shact.v1")
def build_trial(
    *,
    levers: Any,
    encoder: Any,
    projection: Any,
    tree: Any,
    tree_loss: Any,
    classifier: Any,
    output: Any,
    schedule: Any,
    context: int,
    mixed_precision: bool,
) -> Any:
    parts = {"projection": projection, "tree": tree, "tree_loss": tree_loss}
    parts |= {"classifier": classifier, "output": output, "schedule": schedule}
    build = partial(Trial, levers=Levers(**levers), **parts)
    return architectures._wrap(build, encoder, context, mixed_precision)


class Trial(Shact):
    encoder: Any
    classifier: Any

    def __init__(self, encoder: Any, vector_width: int, *, levers: Levers, **parts: Any) -> None:
        super().__init__(encoder, vector_width, **parts)
        self.levers = levers
        if not levers.cases:
            encoder.cases = None
        if levers.residual:
            self.classifier.labels.prior = 0.0
        self.extra: Any = nn.ModuleDict()
        if levers.characters:
            self.extra["letters"] = nn.Embedding(256, 32)
            self.extra["spelling"] = BiLstm(32, 128)
            self.extra["spelt"] = nn.Linear(128, 2 * 256)
        if levers.attention:
            self.extra["refine"] = Refine(256, 8, True)
        if levers.outside:
            self.extra["outside"] = nn.Linear(encoder.width, 2 * 256)
        if levers.mix:
            self.extra["mix"] = nn.Linear(encoder.n_layers * encoder.width, encoder.width)

    def _features(self, encoded: Encoded, batch: Batch, spans: Tensor) -> Tensor:
        if self.levers.mix:
            top = encoded.layers[-1] + self.extra.mix(torch.cat(encoded.layers[:-1], dim=1))
            encoded = Encoded([top])
        features = self.classifier.pooled.features(encoded, batch, spans)
        if self.levers.characters:
            spelt = [word.encode()[-24:] for word in batch.words]
            lengths = torch.tensor([len(word) for word in spelt], device=spans.device)
            letters = torch.tensor([*b"".join(spelt)], device=spans.device)
            ahead, back = self.extra.spelling(self.extra.letters(letters), lengths).chunk(2, dim=1)
            ends = lengths.cumsum(0)
            words = torch.cat([ahead[ends - 1], back[ends - lengths]], dim=1)
            first, last = self.extra.spelt(words).chunk(2, dim=1)
            features = features + first[spans[:, 0]] + last[spans[:, 1] - 1]
        if self.levers.outside:
            before, after = self.extra.outside(encoded.layers[-1]).chunk(2, dim=1)
            first, last = batch.edge_pieces(spans)
            features = features + before[first - 1] + after[last + 1]
        return features

    def _classify(self, encoded: Encoded, batch: Batch, spans: Tensor, is_gold: Tensor) -> Any:
        head = self.classifier
        features = self._features(encoded, batch, spans)
        pruning = head.pooled.judge(features)
        floor = head.prune_below / 2 if self.training else head.prune_below
        rows = ((pruning.logits.amax(dim=1).sigmoid() >= floor) | is_gold).nonzero()[:, 0]
        if not len(rows):
            return [pruning, Stage(rows, pruning.logits[:0])]
        rows = rows[spans[rows, 0].argsort(stable=True)]
        features = features.index_select(0, rows) * (not self.levers.markers_alone)
        markers = head._run_markers(self.encoder.family, encoded, batch, spans[rows], features)
        hidden = head.norm(head.pair(head.dropout(markers)) + features)
        if self.levers.attention:
            hidden = self.extra.refine(hidden, Grid(batch.segments.row[spans[rows, 0]].bincount()))
        logits = head.labels(gelu(hidden))
        if self.levers.residual:
            logits = logits + pruning.logits.index_select(0, rows)
        return [pruning, Stage(rows, logits)]

    def predict(self, batch: Batch) -> Candidates:
        encoded = self.encoder(batch, self.classifier.n_memory_layers)
        space = self.projection(encoded, batch)
        spans, distances = list_nodes(self.tree(space), space.lengths)
        if self.levers.ties:  # the nodes of trees whose gaps are moved by up to this much
            for _ in range(8):
                gaps = space.gaps + self.levers.ties * torch.rand_like(space.gaps)
                more, _ = list_nodes(self.tree(replace(space, gaps=gaps)), space.lengths)
                spans = batch.distinct(torch.cat([spans, more]))
        pruned = torch.ones(len(spans), dtype=torch.bool, device=spans.device)
        verdict = self._classify(encoded, batch, spans, ~pruned)[-1]
        scores = distances.new_zeros(len(spans), verdict.logits.shape[1])
        scores[verdict.rows] = self.output.scores(verdict.logits)
        pruned[verdict.rows] = False
        heights = torch.zeros_like(scores[:, 0]) if self.levers.ties else distances
        return Candidates.from_device(spans, scores, pruned, heights)

    def loss(self, batch: Batch, step: int) -> Tensor:
        levers, targets = self.levers, batch.targets
        assert targets is not None
        if step < self.schedule.warmup_steps:
            return super().loss(batch, step)
        if levers.masking:
            is_masked = torch.rand_like(batch.piece_ids, dtype=torch.float32) < levers.masking
            unknown = self.encoder.split._unknown_id
            batch = replace(batch, piece_ids=batch.piece_ids.masked_fill(is_masked, unknown))
        encoded = self.encoder(batch, self.classifier.n_memory_layers)
        space = self.projection(encoded, batch)
        gold = batch.distinct(targets.spans)
        segment = batch.segments.row[gold[:, :1]]
        loss = self.tree_loss(
            space, torch.cat([segment, gold - batch.segments.offsets[segment]], 1)
        )
        with torch.no_grad():
            nodes, _ = list_nodes(self.tree(space), space.lengths)
        parts = [nodes, gold]
        if levers.hard_negatives or levers.smoothing:
            shifts = gold.new_tensor([[-1, 0], [1, 0], [0, -1], [0, 1]])
            near = targets.spans[:, None] + shifts
            row = batch.segments.row[targets.spans[:, :1]]
            start = batch.segments.offsets[row]
            fits = (start <= near[..., 0]) & (near[..., 0] < near[..., 1])
            fits &= near[..., 1] <= start + batch.segments.lengths[row]
            owner, shift = fits.nonzero().T
            near_targets = replace(targets, spans=near[owner, shift], labels=targets.labels[owner])
            if levers.hard_negatives:
                parts.append(near_targets.spans)
        spans = batch.distinct(torch.cat(parts))
        hard, known = batch.truth(spans)
        truth = hard
        if levers.smoothing:
            is_near, _ = replace(batch, targets=near_targets).truth(spans)
            truth = hard * (1 - levers.smoothing) + is_near * levers.smoothing / 4
        pruning, verdict = self._classify(encoded, batch, spans, hard.any(dim=1))
        weights = known * (1 + hard * (levers.recall_weight - 1))
        loss = loss + binary_cross_entropy_with_logits(
            pruning.logits, truth, weights / levers.recall_weight**0.5, reduction="sum"
        )
        return loss + self.output.loss(verdict.logits, truth[verdict.rows], known[verdict.rows])

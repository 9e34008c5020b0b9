"""SHACT: cluster the words into a tree, then classify its nodes."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, Self

import numpy
import torch
from torch import Tensor, nn

from ...batching.arrays import Candidates
from ...batching.routing import scored_nodes
from ...batching.targets import distinct, look_up, sure
from ...constants import SURE
from ...tree.clustering import list_nodes
from ..base.batch import Batch
from ..base.device import fetch
from ..base.label_layer import Sigmoid
from ..encoders.base import Encoded, Encoder
from ..heads.network import Network, logit_drift
from .classifiers.pooled import Classifier
from .distances import GapTree, RankLoss, RatioLoss, Space
from .noisy_teacher import FIRST_UPDATE, doubt_marked, doubt_unmarked
from .schedule import ClassWeights, Schedule, spread_truth


class Shact(Network):
    has_tree = True

    def __init__(
        self,
        encoder: Encoder,
        vector_width: int,
        *,
        projection: Callable[[Encoder], nn.Module],
        tree: GapTree,
        tree_loss: RankLoss | RatioLoss,
        classifier: Callable[[Encoder], Classifier],
        output: Sigmoid,
        schedule: Schedule,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.projection = projection(encoder)
        self.classifier = classifier(encoder)
        self.tree, self.tree_loss, self.output, self.schedule = tree, tree_loss, output, schedule
        self._class_weights = ClassWeights()
        # In a tuple, so that torch does not train it.
        self._after_warmup: tuple[nn.Module, ...] = ()

    @property
    def _is_warming_up(self) -> bool:
        return self.n_updates < self.schedule.warmup_steps

    def encode(self, batch: Batch) -> Encoded:
        with torch.set_grad_enabled(torch.is_grad_enabled() and not self._is_warming_up):
            return self.encoder(batch, self.classifier.n_memory_layers)

    def nodes(self, space: Space, batch: Batch) -> tuple[Tensor, Tensor]:
        """RETURNS the trees' spans (n_nodes, 2) and distances (n_nodes,)."""
        return list_nodes(self.tree(space), space.lengths, batch.upload(batch.layout.gap_cells))

    def find_spans(self, encoded: Encoded, batch: Batch) -> Candidates:
        nodes, heights = self.nodes(self.projection(encoded, batch), batch)
        verdict = self.classifier(self.encoder, encoded, batch, nodes)[-1]
        spans, distances, scores = fetch(nodes, heights, self.output.scores(verdict.logits))
        return scored_nodes(spans, distances, verdict.rows, scores)

    def span_loss(self, encoded: Encoded, batch: Batch) -> Tensor:
        segments, space = batch.layout.segments, self.projection(encoded, batch)
        gold = distinct(sure(batch.targets).spans)
        segment = segments.row[gold[:, :1]]
        in_segments = numpy.hstack([segment, gold - segments.offsets[segment]])  # (n_gold, 3)
        loss = self.tree_loss(space, batch.upload(in_segments))
        if self._is_warming_up:
            return loss

        with torch.no_grad():
            if not self.schedule.redraw_negatives:
                encoder, projection = self._frozen_after_warmup().children()
                space = projection(encoder(batch), batch)
            (nodes,) = fetch(self.nodes(space, batch)[0])
        # Gold that the tree missed still trains the classifier.
        spans = distinct(numpy.concatenate([nodes, gold]))
        truth, known = look_up(spans, batch.targets, segments)
        is_gold, weights = truth.max(axis=1) >= SURE, known.astype(numpy.float32)
        if self.schedule.emphasis:
            weights *= numpy.where(truth == 1, self._class_weights.update(truth), 1)
        wanted = truth.copy()
        if share := self.schedule.smoothing:
            smooth = truth + share * (spread_truth(spans, batch.targets, segments) - truth)
            is_teachers_score = (truth > 0) & (truth < 1)
            wanted = numpy.where(is_teachers_score, truth, smooth)
        stages = self.classifier(self.encoder, encoded, batch, batch.upload(spans), is_gold)
        if batch.targets.is_noisy.any():
            scores = numpy.zeros_like(truth)
            for stage in stages:
                (scores[stage.rows],) = fetch(self.output.scores(stage.logits.detach()))
            rows, doubted, weight = doubt_unmarked(spans, scores, batch.targets, segments)
            wanted[rows], weights[rows] = doubted, weights[rows] * weight
            if self.n_updates >= FIRST_UPDATE:
                rows, doubted = doubt_marked(spans, scores, truth, batch.targets, segments)
                wanted[rows] = doubted
        for stage in stages:
            tables = (batch.upload(table[stage.rows]) for table in (wanted, weights))
            loss = loss + self.output.loss(stage.logits, *tables)
        return loss

    def span_drift(
        self, encoded: Encoded, batch: Batch, original: Self, before: Encoded, labels: Tensor
    ) -> Tensor:
        """Of the tree's distances, and of each verdict on the nodes of the original's tree."""
        with torch.no_grad():
            old_space = original.projection(before, batch)
            nodes, _ = original.nodes(old_space, batch)
            old_stages = original.classifier(original.encoder, before, batch, nodes)
        errors = (self.projection(encoded, batch).gaps - old_space.gaps).square().flatten()
        loss = errors.index_select(0, batch.upload(batch.layout.gap_cells)).sum()

        survived = numpy.isin(numpy.arange(len(nodes)), old_stages[-1].rows)
        stages = self.classifier(self.encoder, encoded, batch, nodes, survived)
        for stage, old in zip(stages, old_stages, strict=True):
            # Both list their spans in one order, and this one has all of the original's.
            shared = batch.upload(numpy.flatnonzero(numpy.isin(stage.rows, old.rows)))
            loss = loss + logit_drift(stage.logits.index_select(0, shared), old.logits, labels)
        return loss

    def _frozen_after_warmup(self) -> nn.Module:
        """The paper draws its negatives once, after warm-up. A frozen copy gives the same
        trees for any sentence at any later time, with no need to hold the corpus."""
        if not self._after_warmup:
            parts = nn.ModuleDict({"encoder": self.encoder, "projection": self.projection})
            self._after_warmup = (deepcopy(parts).eval().requires_grad_(False),)
        return self._after_warmup[0]

    def to(self, *arguments: Any, **options: Any) -> Self:
        for copy in self._after_warmup:
            copy.to(*arguments, **options)
        return super().to(*arguments, **options)

    def kept_weights(self) -> dict[str, Tensor]:
        frozen = {name: p for copy in self._after_warmup for name, p in copy.named_parameters()}
        return {"label_counts": torch.from_numpy(self._class_weights.label_counts), **frozen}

    def restore_kept_weights(self, weights: dict[str, Tensor]) -> None:
        self._class_weights.label_counts = weights.pop("label_counts", torch.zeros(0)).numpy()
        if weights:
            self._frozen_after_warmup().load_state_dict(weights, strict=False)

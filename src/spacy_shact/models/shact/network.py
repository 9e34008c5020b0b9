"""SHACT: cluster the words into a tree, then classify its nodes."""

from collections.abc import Callable
from copy import deepcopy

import torch
from torch import Tensor, nn

from ...batching.arrays import Candidates
from ...constants import SURE
from ...tree.nodes import list_nodes
from ..base.batch import Batch, fetch_candidates
from ..encoders.base import Encoded, Encoder
from ..heads.network import Network
from ..heads.outputs import Sigmoid
from .classifiers.pooled import Classifier
from .distances import GapTree, RankLoss, RatioLoss
from .emphasis import Emphasis
from .schedule import Schedule
from .smoothing import spread_truth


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
        self._emphasis = Emphasis()
        # In a tuple, so that torch does not train it.
        self._after_warmup: tuple[nn.Module, ...] = ()

    def encode(self, batch: Batch, step: int | None) -> Encoded:
        with torch.set_grad_enabled(step is not None and step >= self.schedule.warmup_steps):
            return self.encoder(batch, self.classifier.n_memory_layers)

    def find_spans(self, encoded: Encoded, batch: Batch) -> Candidates:
        space = self.projection(encoded, batch)
        spans, distances = list_nodes(self.tree(space), space.lengths)
        pruned = torch.ones_like(distances, dtype=torch.bool)
        verdict = self.classifier(self.encoder, encoded, batch, spans, ~pruned)[-1]
        scores = distances.new_zeros(len(spans), verdict.logits.shape[1])
        scores[verdict.rows] = self.output.scores(verdict.logits)
        pruned[verdict.rows] = False
        return fetch_candidates(spans, scores, pruned, distances)

    def span_loss(self, encoded: Encoded, batch: Batch, step: int) -> Tensor:
        assert batch.targets is not None
        space = self.projection(encoded, batch)
        gold = batch.distinct(batch.targets.sure().spans)
        segment = batch.segments.row[gold[:, :1]]
        loss = self.tree_loss(
            space, torch.cat([segment, gold - batch.segments.offsets[segment]], 1)
        )
        if step < self.schedule.warmup_steps:
            return loss

        with torch.no_grad():
            if not self.schedule.redraw_negatives:
                encoder, projection = self._frozen_after_warmup().children()
                space = projection(encoder(batch), batch)
            nodes, _ = list_nodes(self.tree(space), space.lengths)
        # Gold that the tree missed still trains the classifier.
        spans = batch.distinct(torch.cat([nodes, gold]))
        truth, known = batch.truth(spans)
        is_gold = truth.amax(dim=1) >= SURE
        if self.schedule.emphasis:
            known = known * torch.where(truth == 1, self._emphasis.weights(truth), 1)
        if self.schedule.smoothing:
            smooth = truth.lerp(spread_truth(batch, spans), self.schedule.smoothing)
            truth = torch.where(truth.frac() > 0, truth, smooth)  # a teacher's scores stay
        for stage in self.classifier(self.encoder, encoded, batch, spans, is_gold):
            loss = loss + self.output.loss(stage.logits, truth[stage.rows], known[stage.rows])
        return loss

    def _frozen_after_warmup(self) -> nn.Module:
        """The paper draws its negatives once, after warm-up. A frozen copy gives the same
        trees for any sentence at any later time, with no need to hold the corpus."""
        if not self._after_warmup:
            parts = nn.ModuleDict({"encoder": self.encoder, "projection": self.projection})
            self._after_warmup = (deepcopy(parts).eval().requires_grad_(False),)
        return self._after_warmup[0]

    def kept_weights(self) -> dict[str, Tensor]:
        frozen = {name: p for copy in self._after_warmup for name, p in copy.named_parameters()}
        return {"label_counts": self._emphasis.label_counts, **frozen}

    def restore_kept_weights(self, weights: dict[str, Tensor]) -> None:
        self._emphasis.label_counts = weights.pop("label_counts", torch.zeros(0)).clone()
        if weights:
            self._frozen_after_warmup().load_state_dict(weights, strict=False)

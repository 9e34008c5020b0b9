"""The registered parts of SHACT.

A part with weights needs the encoder's size, which is known only once the encoder
has loaded. So its function returns a constructor that takes the encoder.
"""

from functools import partial
from typing import Any

from spacy.util import registry

from ...errors import check_range
from ..base.label_layer import Sigmoid, Softmax
from .classifiers.packed_markers import PackedMarkers
from .classifiers.per_candidate import PerCandidate
from .classifiers.pooled import Pooled
from .distances import GapScorer, GapTree, LinkageTree, Projection, RankLoss, RatioLoss
from .schedule import Schedule


def part(setting: str, module: type, width: int, **settings: Any) -> partial:
    check_range(f"model.{setting}.width", width, 1)
    return partial(module, width=width, **settings)


@registry.misc("spacy-shact.Projection.v1")
def build_projection_v1(*, width: int = 128, tune_encoder: bool = False) -> partial:
    return part("projection", Projection, width, tune_encoder=tune_encoder)


@registry.misc("spacy-shact.GapTree.v1")
def build_gap_tree_v1() -> GapTree:
    return GapTree()


@registry.misc("spacy-shact.LinkageTree.v1")
def build_linkage_tree_v1() -> LinkageTree:
    return LinkageTree()


@registry.misc("spacy-shact.RankLoss.v1")
def build_rank_loss_v1(*, sharpness: float = 8.0) -> RankLoss:
    check_range("model.tree_loss.sharpness", sharpness, 0.1, 100)
    return RankLoss(sharpness)


@registry.misc("spacy-shact.RatioLoss.v1")
def build_ratio_loss_v1() -> RatioLoss:
    return RatioLoss()


@registry.misc("spacy-shact.Pooled.v1")
def build_pooled_v1(*, width: int = 256) -> partial:
    return part("classifier", Pooled, width)


@registry.misc("spacy-shact.PerCandidate.v1")
def build_per_candidate_v1(*, width: int = 256) -> partial:
    return part("classifier", PerCandidate, width)


@registry.misc("spacy-shact.Sigmoid.v1")
def build_sigmoid_v1() -> Sigmoid:
    return Sigmoid()


@registry.misc("spacy-shact.Softmax.v1")
def build_softmax_v1() -> Softmax:
    return Softmax()


@registry.misc("spacy-shact.GapScorer.v2")
def build_gap_scorer_v2(*, width: int = 64, tune_encoder: bool = True) -> partial:
    return part("projection", GapScorer, width, tune_encoder=tune_encoder)


@registry.misc("spacy-shact.PackedMarkers.v2")
def build_packed_markers_v2(
    *, width: int = 256, n_layers: int = 2, prune_below: float = 0.004, margin: float = 0.1
) -> partial:
    check_range("model.classifier.n_layers", n_layers, 0)
    check_range("model.classifier.prune_below", prune_below, 0, 1)
    check_range("model.classifier.margin", margin, 0, 0.5)
    settings = {"n_layers": n_layers, "prune_below": prune_below, "margin": margin}
    return part("classifier", PackedMarkers, width, **settings)


@registry.misc("spacy-shact.Schedule.v2")
def build_schedule_v2(
    *,
    warmup_steps: int = 0,
    redraw_negatives: bool = True,
    smoothing: float = 0.1,
    emphasis: bool = True,
) -> Schedule:
    check_range("model.schedule.warmup_steps", warmup_steps, 0)
    check_range("model.schedule.smoothing", smoothing, 0, 0.4)
    return Schedule(warmup_steps, redraw_negatives, smoothing, emphasis)

"""The registered names and modules that only saved pipelines use. No new config needs them."""

from functools import partial
from typing import Any

import numpy
from spacy.util import SimpleFrozenDict, registry
from thinc.api import Model
from torch import Tensor, nn

from ..batching.routing import Route, Routing, Survivors
from ..errors import check_range
from . import architectures
from .base.batch import Batch
from .base.device import upload
from .base.fast_cpu_layers import gelu
from .encoders.base import Encoded, Encoder
from .encoders.listener import Listener
from .shact import builders
from .shact.classifiers.packed_markers import PackedMarkers
from .shact.distances import Space, read_layers, score_gaps
from .shact.schedule import Schedule

_NO_SETTINGS = SimpleFrozenDict()


class GapScorerV1(nn.Module):
    """Reads all layers side by side, where `GapScorer` reads a mix of them."""

    def __init__(self, encoder: Encoder, *, width: int, tune_encoder: bool) -> None:
        super().__init__()
        self.tune_encoder = tune_encoder
        self.before = nn.Linear((encoder.n_layers + 1) * encoder.width, width)
        self.after = nn.Linear((encoder.n_layers + 1) * encoder.width, width, bias=False)
        self.score = nn.Linear(width, 1)

    def forward(self, encoded: Encoded, batch: Batch) -> Space:
        before = read_layers(self.before, encoded, batch.last_pieces, self.tune_encoder)
        after = read_layers(self.after, encoded, batch.first_pieces, self.tune_encoder)
        return score_gaps(self.score, before, after, batch)


class PackedMarkersV1(PackedMarkers):
    """Marks every survivor, sees no relatives, and replaces the first verdict."""

    def __init__(self, encoder: Encoder, **settings: Any) -> None:
        super().__init__(encoder, margin=0.5, **settings)
        del self.relatives
        self.labels.prior = self.pooled.labels.prior

    def _plan(
        self, batch: Batch, spans: numpy.ndarray, best: numpy.ndarray, keep: numpy.ndarray | bool
    ) -> Route | None:
        # Training keeps more, as the pooled head is surer of texts that it has seen.
        floor = self.prune_below / 2 if self.training else self.prune_below
        return Routing(floor, self.margin).plan(batch.layout, spans, best, keep)

    def correct(
        self, features: Tensor, logits: Tensor, survivors: Survivors, marks: Tensor
    ) -> Tensor:
        rows = upload(survivors.rows, features.device)
        return self.labels(gelu(self.norm(marks + features.index_select(0, rows))))


@registry.misc("spacy-shact.GapScorer.v1")
def build_gap_scorer_v1(*, width: int = 64, tune_encoder: bool = True) -> partial:
    return builders.part("projection", GapScorerV1, width, tune_encoder=tune_encoder)


@registry.misc("spacy-shact.PackedMarkers.v1")
def build_packed_markers_v1(
    *, width: int = 256, n_layers: int = 2, prune_below: float = 0.02
) -> partial:
    check_range("model.classifier.n_layers", n_layers, 1)
    check_range("model.classifier.prune_below", prune_below, 0, 1)
    settings = {"n_layers": n_layers, "prune_below": prune_below}
    return builders.part("classifier", PackedMarkersV1, width, **settings)


@registry.misc("spacy-shact.Schedule.v1")
def build_schedule_v1(
    *, warmup_steps: int = 10, redraw_negatives: bool = True, smoothing: float = 0.0
) -> Schedule:
    return builders.build_schedule_v2(
        warmup_steps=warmup_steps,
        redraw_negatives=redraw_negatives,
        smoothing=smoothing,
        emphasis=False,
    )


@registry.misc("spacy-shact.Listener.v1")
def build_listener_v1(*, upstream: str = "*") -> Listener:
    return architectures.build_listener_v2(upstream=upstream, head_lr_scale=1.0)


@registry.architectures("spacy-shact.Shact.v1")
def build_shact_v1(
    *,
    encoder: Any = _NO_SETTINGS,
    projection: Any = _NO_SETTINGS,
    tree: Any = _NO_SETTINGS,
    tree_loss: Any = _NO_SETTINGS,
    classifier: Any = _NO_SETTINGS,
    output: Any = _NO_SETTINGS,
    schedule: Any = _NO_SETTINGS,
    context: int = 0,
    mixed_precision: bool = False,
) -> Model:
    model = architectures.build_shact_v2(
        encoder=_encoder_v1(encoder),
        projection=architectures.resolve(projection, build_gap_scorer_v1),
        tree=tree,
        tree_loss=tree_loss,
        classifier=architectures.resolve(classifier, build_packed_markers_v1),
        output=output,
        schedule=architectures.resolve(schedule, build_schedule_v1),
        context=context,
        mixed_precision=mixed_precision,
        adapter=False,
    )
    model.grows_heads = False
    return model


@registry.architectures("spacy-shact.Hitrans.v1")
def build_hitrans_v1(
    *,
    encoder: Any = _NO_SETTINGS,
    context: int = 0,
    mixed_precision: bool = False,
    depth: int = 16,
    width: int = 200,
    n_heads: int = 8,
    characters: bool = True,
    word_vectors: bool = True,
    language_model: bool = True,
    attention: bool = True,
    top_down: bool = True,
) -> Model:
    model = architectures.build_hitrans_v2(**{**locals(), "encoder": _encoder_v1(encoder)})
    model.grows_heads = False
    return model


def _encoder_v1(block: Any) -> Any:
    return {"lr_scale": 0.05, "masking": 0.0, **block} if isinstance(block, dict) else block

"""The registered architectures that a config builds a model from."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from spacy.util import SimpleFrozenDict, registry
from thinc.api import Model

from ..errors import ShactError, check_range
from .encoders.listener import Listener, listening_layer, own_layer
from .encoders.loading import EncoderSettings
from .hitrans.network import Hitrans
from .runtime.optimizer import Warmup
from .runtime.thinc_model import SpanModel
from .shact import builders
from .shact.distances import Projection
from .shact.network import Shact

_Settings = TypeVar("_Settings")
_NO_SETTINGS = SimpleFrozenDict()
_HEAD_LR_SCALE = 7.0  # new heads learn at several times the rate that suits a pretrained encoder


@registry.architectures("spacy-shact.Shact.v2")
def build_shact_v2(
    *,
    encoder: Any = _NO_SETTINGS,
    tok2vec: Any = None,
    projection: Any = _NO_SETTINGS,
    tree: Any = _NO_SETTINGS,
    tree_loss: Any = _NO_SETTINGS,
    classifier: Any = _NO_SETTINGS,
    output: Any = _NO_SETTINGS,
    schedule: Any = _NO_SETTINGS,
    warmup: Any = _NO_SETTINGS,
    context: int = 0,
    mixed_precision: bool = True,
    adapter: bool = True,
) -> SpanModel:
    parts = {
        "projection": resolve(projection, builders.build_gap_scorer_v2),
        "tree": resolve(tree, builders.build_gap_tree_v1),
        "tree_loss": resolve(tree_loss, builders.build_rank_loss_v1),
        "classifier": resolve(classifier, builders.build_packed_markers_v2),
        "output": resolve(output, builders.build_sigmoid_v1),
        "schedule": resolve(schedule, builders.build_schedule_v2),
    }
    needs_vectors = parts["tree"].needs_vectors or parts["tree_loss"].needs_vectors
    if needs_vectors and parts["projection"].func is not Projection:
        raise ShactError(
            "spacy-shact.LinkageTree.v1 and spacy-shact.RatioLoss.v1 compare all pairs of words, "
            "but spacy-shact.GapScorer scores only neighbours. Set model.projection to "
            "spacy-shact.Projection.v1."
        )
    return SpanModel(
        partial(Shact, **parts),
        _source(encoder, tok2vec),
        warmup=_parse_block(Warmup, "model.warmup", warmup),
        context=context,
        mixed_precision=mixed_precision,
        grows_heads=True,
        adapter=adapter,
    )


def resolve(block: Any, default: Callable[..., Any]) -> Any:
    """A block that names no function holds settings for the default one."""
    return default(**block) if isinstance(block, dict) else block


@registry.architectures("spacy-shact.Hitrans.v2")
def build_hitrans_v2(
    *,
    encoder: Any = _NO_SETTINGS,
    warmup: Any = _NO_SETTINGS,
    context: int = 0,
    mixed_precision: bool = True,
    depth: int = 16,
    width: int = 200,
    n_heads: int = 8,
    characters: bool = True,
    word_vectors: bool = True,
    language_model: bool = True,
    attention: bool = True,
    top_down: bool = True,
) -> SpanModel:
    levels = {
        "characters": characters,
        "word_vectors": word_vectors,
        "language_model": language_model,
    }
    check_range("model.depth", depth, 1)
    check_range("model.n_heads", n_heads, 1)
    check_range("model.width", width, 2)
    if width % n_heads:
        raise ShactError(f"model.width is {width}. Set it to a multiple of n_heads, {n_heads}.")
    if not any(levels.values()):
        raise ShactError(f"The model has no input. Set at least one of {list(levels)} to true.")
    sizes: dict[str, Any] = {"depth": depth, "width": width, "n_heads": n_heads}
    return SpanModel(
        partial(Hitrans, **sizes, attention=attention, top_down=top_down, levels=levels),
        _source(encoder),
        warmup=_parse_block(Warmup, "model.warmup", warmup),
        context=context,
        mixed_precision=mixed_precision,
        grows_heads=language_model,
    )


def _source(encoder: Any, tok2vec: Any = None) -> EncoderSettings | Listener:
    for block in (encoder, tok2vec):
        if isinstance(block, Listener):
            return block
        if isinstance(block, Model) and "replace_listener" in block.attrs:
            return Listener(own_layer(block), _HEAD_LR_SCALE)
    if tok2vec is not None:
        raise ShactError(
            "The setting 'model.tok2vec' is no listener to a transformer. Set it to "
            "spacy-shact.Listener.v2, or leave it out and name a model under 'model.encoder'."
        )
    return _parse_block(EncoderSettings, "model.encoder", encoder)


# An architecture, in a block named `tok2vec`, because `nlp.replace_listeners` looks for that.
@registry.architectures("spacy-shact.Listener.v2")
def build_listener_v2(*, upstream: str = "*", head_lr_scale: float = _HEAD_LR_SCALE) -> Listener:
    check_range("model.tok2vec.head_lr_scale", head_lr_scale, 0)
    return Listener(listening_layer(upstream), head_lr_scale)


def _parse_block(kind: type[_Settings], name: str, block: Any) -> _Settings:
    """kind: a dataclass with a default for each setting."""
    defaults = vars(kind())
    if not isinstance(block, dict):
        raise ShactError(f"The setting '{name}' is {block!r}. Set it to a block: {defaults}.")
    if unknown := sorted(set(block) - set(defaults)):
        raise ShactError(f"'{name}' has no setting {unknown[0]!r}. Use one of {list(defaults)}.")
    return kind(**block)

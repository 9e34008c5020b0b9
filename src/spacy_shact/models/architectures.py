"""The registered architectures that a config builds a model from."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from spacy.util import SimpleFrozenDict, registry
from thinc.api import Model

from ..errors import ShactError, check_range
from .encoders.listener import Listener, listening_layer, own_layer
from .encoders.loading import EncoderSettings
from .hitrans.network import Hitrans
from .runtime.thinc_model import SpanModel
from .shact import builders
from .shact.distances import Projection
from .shact.network import Shact

_NO_SETTINGS = SimpleFrozenDict()
_HEAD_LR_SCALE = 7.0  # new heads learn at several times the rate that suits a pretrained encoder
# What `.v2` changes in the `encoder` block.
_ENCODER_V2 = {"lr_scale": 0.15, "masking": 0.05}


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
    context: int = 0,
    mixed_precision: bool = True,
) -> Model:
    blocks = [projection, tree, tree_loss, classifier, output, schedule]
    source = _source(encoder, tok2vec, _ENCODER_V2)
    return _wrap(
        _shact(blocks, builders.DEFAULTS_V2), source, context, mixed_precision, learns_gaps=True
    )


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
    blocks = [projection, tree, tree_loss, classifier, output, schedule]
    return _wrap(_shact(blocks, builders.DEFAULTS_V1), _source(encoder), context, mixed_precision)


def _shact(blocks: list[Any], defaults: dict[str, Callable[..., Any]]) -> partial:
    """A block that names no function holds settings for the default one."""
    chosen = {
        name: default(**block) if isinstance(block, dict) else block
        for (name, default), block in zip(defaults.items(), blocks, strict=True)
    }
    needs_vectors = chosen["tree"].needs_vectors or chosen["tree_loss"].needs_vectors
    if needs_vectors and chosen["projection"].func is not Projection:
        raise ShactError(
            "spacy-shact.LinkageTree.v1 and spacy-shact.RatioLoss.v1 compare all pairs of words, "
            "but spacy-shact.GapScorer scores only neighbours. Set model.projection to "
            "spacy-shact.Projection.v1."
        )
    return partial(Shact, **chosen)


@registry.architectures("spacy-shact.Hitrans.v2")
def build_hitrans_v2(
    *,
    encoder: Any = _NO_SETTINGS,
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
) -> Model:
    levels = {
        "characters": characters,
        "word_vectors": word_vectors,
        "language_model": language_model,
    }
    build = _hitrans(depth, width, n_heads, attention, top_down, levels)
    source = _source(encoder, None, _ENCODER_V2)
    return _wrap(build, source, context, mixed_precision, learns_gaps=language_model)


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
    levels = {
        "characters": characters,
        "word_vectors": word_vectors,
        "language_model": language_model,
    }
    build = _hitrans(depth, width, n_heads, attention, top_down, levels)
    return _wrap(build, _source(encoder), context, mixed_precision)


def _hitrans(
    depth: int, width: int, n_heads: int, attention: bool, top_down: bool, levels: dict[str, bool]
) -> partial:
    check_range("model.depth", depth, 1)
    check_range("model.n_heads", n_heads, 1)
    check_range("model.width", width, 2)
    if width % n_heads:
        raise ShactError(f"model.width is {width}. Set it to a multiple of n_heads, {n_heads}.")
    if not any(levels.values()):
        raise ShactError(f"The model has no input. Set at least one of {list(levels)} to true.")
    return partial(
        Hitrans,
        depth=depth,
        width=width,
        n_heads=n_heads,
        attention=attention,
        top_down=top_down,
        levels=levels,
    )


def _source(
    encoder: Any, tok2vec: Any = None, defaults: Mapping[str, Any] = _NO_SETTINGS
) -> EncoderSettings | Listener:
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
    if not isinstance(encoder, dict):
        raise ShactError(
            f"The setting 'model.encoder' is {encoder!r}. Set it to a block such as "
            "{'name': 'roberta-base'}."
        )
    return EncoderSettings.parse({**defaults, **encoder})


def _wrap(
    build: partial,
    source: EncoderSettings | Listener,
    context: int,
    mixed_precision: bool,
    *,
    learns_gaps: bool = False,
) -> Model:
    check_range("model.context", context, 0, 4096)
    return SpanModel(
        build, source, context=context, mixed_precision=mixed_precision, learns_gaps=learns_gaps
    )


# An architecture, in a block named `tok2vec`, because `nlp.replace_listeners` looks for that.
@registry.architectures("spacy-shact.Listener.v2")
def build_listener_v2(*, upstream: str = "*", head_lr_scale: float = _HEAD_LR_SCALE) -> Listener:
    check_range("model.tok2vec.head_lr_scale", head_lr_scale, 0)
    return Listener(listening_layer(upstream), head_lr_scale)


@registry.misc("spacy-shact.Listener.v1")
def build_listener_v1(*, upstream: str = "*") -> Listener:
    return build_listener_v2(upstream=upstream, head_lr_scale=1.0)

"""The shipped configs, and the encoders that they name."""

from importlib.resources import files
from typing import Literal, NamedTuple

import spacy
from thinc.api import Config

from ..constants import DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from ..errors import ShactError
from ..models.encoders.loading import EncoderSettings

Preset = Literal["cpu", "gpu", "paper", "shared", "hitrans"]
Optimize = Literal["efficiency", "accuracy"]

BASE_ENCODER, MULTILINGUAL_BASE_ENCODER = "roberta-base", "xlm-roberta-base"


class EncoderShape(NamedTuple):
    model_type: str
    width: int
    n_layers: int


# Known, so that writing a config for one of these needs no network.
_SHAPES = {
    DEFAULT_ENCODER: EncoderShape("bert", 384, 6),
    MULTILINGUAL_ENCODER: EncoderShape("bert", 384, 12),
    BASE_ENCODER: EncoderShape("roberta", 768, 12),
    MULTILINGUAL_BASE_ENCODER: EncoderShape("xlm-roberta", 768, 12),
}


def encoder_shape(name: str) -> EncoderShape:
    if name in _SHAPES:
        return _SHAPES[name]
    config = EncoderSettings(name).read_config()
    return EncoderShape(config.model_type, config.hidden_size, config.num_hidden_layers)


def default_encoder(preset: Preset, lang: str, optimize: Optimize) -> str:
    if preset == "paper" and lang == "en":
        return "bert-large-cased"
    if preset in ("gpu", "paper") or optimize == "accuracy":
        return BASE_ENCODER if lang == "en" else MULTILINGUAL_BASE_ENCODER
    return DEFAULT_ENCODER if lang == "en" else MULTILINGUAL_ENCODER


def preset_config(preset: Preset, lang: str) -> Config:
    """With spaCy's defaults written out, which `spacy debug` requires. A preset leaves them
    out, because some depend on the language."""
    try:
        defaults = spacy.util.get_lang_class(lang).default_config
    except ImportError as error:
        raise ShactError(f"--lang {lang} cannot be used: {error}") from error
    text = files("spacy_shact.configs").joinpath(f"{preset}.cfg").read_text("utf-8")
    return defaults.merge(Config().from_str(text, interpolate=False)).merge({"nlp": {"lang": lang}})

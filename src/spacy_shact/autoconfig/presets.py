"""The shipped configs, and the encoders that they name."""

from collections import Counter
from collections.abc import Iterable
from importlib.resources import files
from typing import Literal, NamedTuple

import spacy
from spacy.tokens import Doc
from thinc.api import Config

from ..constants import DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from ..errors import ShactError
from ..models.encoders.loading import EncoderSettings

Preset = Literal["cpu", "gpu", "paper", "shared", "hitrans"]
Optimize = Literal["efficiency", "accuracy"]

BASE_ENCODER, MULTILINGUAL_BASE_ENCODER = "roberta-base", "xlm-roberta-base"
# Its training included scientific abstracts. It beats roberta-base on GENIA, and loses on CrossNER.
TECHNICAL_ENCODER = "sentence-transformers/all-mpnet-base-v2"
# Of `technical_share`. News, fiction, Wikipedia and computer science have up to 1.3%, and
# biomedical abstracts and clinical trials 5% or more.
TECHNICAL_FROM = 0.03


class EncoderShape(NamedTuple):
    model_type: str
    width: int
    n_layers: int


# Known, so that writing a config for one of these needs no network.
_SHAPES = {
    DEFAULT_ENCODER: EncoderShape("bert", 384, 6),
    MULTILINGUAL_ENCODER: EncoderShape("bert", 384, 12),
    BASE_ENCODER: EncoderShape("roberta", 768, 12),
    TECHNICAL_ENCODER: EncoderShape("mpnet", 768, 12),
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


def technical_share(docs: Iterable[Doc]) -> float:
    """RETURNS the share of the lower-case words that roberta-base cuts in three pieces or more."""
    texts = (token.text for doc in docs for token in doc)  # whose vocabulary may be a bare one
    words = Counter(text for text in texts if text.isalpha() and text.islower())
    tokenizer = EncoderSettings(BASE_ENCODER).read_tokenizer()
    n_technical = sum(n for word, n in words.items() if len(tokenizer.tokenize(f" {word}")) >= 3)
    return n_technical / max(words.total(), 1)


def accurate_encoder(docs: list[Doc], lang: str) -> tuple[str, list[str]]:
    """RETURNS the base encoder that suits these texts, and why, if there was a choice."""
    if lang != "en" or not docs:
        return default_encoder("cpu", lang, "accuracy"), []
    share = technical_share(docs)
    is_technical = share >= TECHNICAL_FROM
    name = TECHNICAL_ENCODER if is_technical else BASE_ENCODER
    return name, [
        f"{share:.1%} of the corpus's words are foreign to {BASE_ENCODER}'s vocabulary, so its "
        f"text is {'technical' if is_technical else 'general'}, and the encoder is {name}."
        + " One that was pretrained on your field may do better: name it with --encoder."
        * is_technical
    ]


def preset_config(preset: Preset, lang: str) -> Config:
    """With spaCy's defaults written out, which `spacy debug` requires. A preset leaves them
    out, because some depend on the language."""
    try:
        defaults = spacy.util.get_lang_class(lang).default_config
    except ImportError as error:
        raise ShactError(f"--lang {lang} cannot be used: {error}") from error
    text = files("spacy_shact.configs").joinpath(f"{preset}.cfg").read_text("utf-8")
    return defaults.merge(Config().from_str(text, interpolate=False)).merge({"nlp": {"lang": lang}})

"""The shipped configs, with a language and an encoder filled in."""

import json
import re
from importlib.resources import files

import spacy
from thinc.api import Config

from ..constants import MULTILINGUAL_ENCODER
from ..errors import ShactError

PRESETS = ["cpu", "gpu", "paper", "shared", "hitrans"]


def multilingual_encoder(preset: str) -> str:
    return "xlm-roberta-base" if preset in ("gpu", "paper") else MULTILINGUAL_ENCODER


def preset_text(preset: str, lang: str, encoder: str | None) -> str:
    """Edited as text, to keep the preset's comments and order."""
    try:
        defaults = spacy.util.get_lang_class(lang).default_config
    except ImportError as error:
        raise ShactError(f"--lang {lang} cannot be used: {error}") from error
    text = files("spacy_shact.configs").joinpath(f"{preset}.cfg").read_text("utf-8")
    text = _fill(_set(text, "lang", lang), defaults)
    if encoder is None and lang != "en":
        encoder = multilingual_encoder(preset)
    return text if encoder is None else _set(text, "name", encoder)


def escape(value: str) -> str:
    """Keep a path or a name from being read as a config's variable."""
    return value.replace("$", "$$")


def _fill(text: str, defaults: Config) -> str:
    """Write out spaCy's defaults, which `spacy debug` requires. A preset leaves them out,
    because some depend on the language."""
    given = Config().from_str(text, interpolate=False)
    for section in ("nlp", "training", "initialize"):
        missing = {k: v for k, v in defaults[section].items() if k not in given[section]}
        _, lines = Config({section: missing}).to_str(interpolate=False).split("\n", 1)
        end = (text + "\n").index("\n\n", text.index(f"\n[{section}]\n")) + 1
        text = text[:end] + lines + "\n" + text[end:]
    return text


def _set(text: str, key: str, value: str) -> str:
    line = f"{key} = {escape(json.dumps(value))}"
    return re.sub(rf"^{key} = .*$", lambda _: line, text, count=1, flags=re.MULTILINE)

"""Settings that the user gives by dotted path, such as `--training.max_steps 150`."""

from dataclasses import fields
from difflib import get_close_matches
from inspect import signature
from typing import Any

from spacy.language import Language
from spacy.util import registry
from thinc.api import Config

from ..errors import ShactError
from ..models.encoders.loading import EncoderSettings

# Blocks whose keys the user chooses: labels, scores, or the keywords of another library.
_OPEN_BLOCKS = {"threshold", "score_weights", "tokenizer_config", "transformer_config", "attrs"}


def override(config: Config, path: str, value: Any) -> None:
    """spaCy would take a misspelt name in most blocks, and pass over it."""
    *sections, name = path.split(".")
    block: Any = config
    for depth, key in enumerate([*sections, name]):
        is_last, place = depth == len(sections), sections[:depth]
        known = _names_in(block, place) if is_last else list(block)
        if known is not None and key not in known:
            raise _unknown(path, block, place, get_close_matches(key, known, 1))
        if not is_last and not isinstance(block := block[key], dict):
            raise ShactError(f"There is no setting '{path}': '{key}' is no block of the config.")
    block[name] = value


def _names_in(block: dict[str, Any], place: list[str]) -> list[str] | None:
    """RETURNS the settings that a block has or could have, or None if any name will do."""
    if _OPEN_BLOCKS.intersection(place) or place[:2] == ["initialize", "components"]:
        return None
    names = list(block)
    for key in block:
        if key.startswith("@"):
            names += signature(registry.get(key[1:], block[key])).parameters
    if "factory" in block:
        names += Language.get_factory_meta(block["factory"]).default_config or {}
    if place[-2:] == ["model", "encoder"]:
        names += [field.name for field in fields(EncoderSettings)]
    return names


def _unknown(path: str, block: dict[str, Any], place: list[str], near: list[str]) -> ShactError:
    if place[:1] == ["components"] and "source" in block:
        return ShactError(
            f"'{path}' cannot be set: a fine-tuned component keeps the settings that it was saved "
            "with. Change it in that pipeline's config.cfg, or when you load the result."
        )
    cure = f"Did you mean '{'.'.join([*place, *near])}'?" if near else f"That block has {[*block]}."
    return ShactError(f"There is no setting '{path}'. {cure}")

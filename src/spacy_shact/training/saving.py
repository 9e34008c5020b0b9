"""Saving a trained pipeline with no text or path from its training.

`nlp.to_disk` would write every word that the pipeline has read to strings.json, and the paths of
the corpus, the term list and a local encoder to config.cfg.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import srsly
from spacy.kb import InMemoryLookupKB
from spacy.language import Language
from spacy.util import registry
from thinc.api import Config, ConfigValidationError, Model

LOCAL_ENCODER = "(local folder)"  # can never be the name of a model on Hugging Face
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_VARIABLE = re.compile(r"\$\{[^}]*\}")
_READ_ON_LOADING = ("nlp", "components", "system")  # sections of a config


def save_pipeline(nlp: Language, folder: Path) -> None:
    models = (getattr(pipe, "model", None) for _, pipe in nlp.components)
    for layer in (layer for model in models if isinstance(model, Model) for layer in model.walk()):
        if transformer := getattr(layer, "transformer", None):  # of spacy-transformers
            transformer.config.name_or_path = ""
            layer.attrs["name"] = _shown_name(layer.attrs.get("name", ""))
    nlp.to_disk(folder, exclude=["config.cfg", "strings"])
    config_without_paths(nlp).to_disk(folder / "config.cfg")
    # An entity linker's knowledge base has a copy of its own.
    for file in {folder / "vocab" / "strings.json", *folder.rglob("strings.json")}:
        srsly.write_json(file, needed_strings(nlp))


def needed_strings(nlp: Language) -> list[str]:
    """Labels, vectors' words and a knowledge base. Tokenizers and rules add theirs on loading."""
    strings = nlp.vocab.strings
    labels = {label for _, pipe in nlp.components for label in getattr(pipe, "labels", ())}
    keys = getattr(nlp.vocab.vectors, "key2row", ())
    words = {strings[key] for key in keys if key in strings}
    for _, pipe in nlp.components:
        if isinstance(kb := getattr(pipe, "kb", None), InMemoryLookupKB):
            words.update(kb.get_entity_strings(), kb.get_alias_strings())
    return sorted(words | {label for label in labels if isinstance(label, str)})


def config_without_paths(nlp: Language) -> Config:
    """A path becomes null, or "" if a user's function allows no null: loading checks the types."""
    config = nlp.config.copy()
    _hide_local_encoders(config["components"], config.interpolate()["components"])
    before_init = config.get("initialize", {}).get("before_init") or {}
    if before_init.get("@callbacks") == "spacy-shact.copy_words.v1":
        config["initialize"]["before_init"] = None  # no component is sourced any more
    places = list(_path_settings(config))
    for block, key in places:
        block[key] = None
    try:
        registry.fill(Config({**config, "components": {}}, is_interpolated=False))
    except ConfigValidationError:
        for block, key in places:
            block[key] = ""
    return config


def _hide_local_encoders(block: dict[str, Any], values: dict[str, Any]) -> None:
    """values: the same block, with its variables filled in."""
    for key, inner in block.items():
        if isinstance(inner, dict):
            name = values[key].get("name") if key in ("encoder", "model", "tok2vec") else None
            if isinstance(name, str):
                inner["name"] = _shown_name(name)
            _hide_local_encoders(inner, values[key])


def _shown_name(encoder: str) -> str:
    is_local = os.path.exists(encoder) or not _HUB_NAME.fullmatch(encoder)
    return LOCAL_ENCODER if is_local else encoder


def _path_settings(config: Config) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield the block and key of each path, but of none that a component opens as it loads."""
    needed = repr([config.get(section) for section in _READ_ON_LOADING])
    for section, block in config.items():
        if section == "paths":
            for key, value in block.items():
                if not re.search(rf"\$\{{paths[.:]{re.escape(key)}\}}", needed) and value:
                    yield block, key
        elif section == "training":  # its own settings are names, such as "pytorch"
            for inner in block.values():
                yield from _literal_paths(inner)
        elif section not in _READ_ON_LOADING:
            yield from _literal_paths(block)


def _literal_paths(block: Any) -> Iterator[tuple[dict[str, Any], str]]:
    for key, value in block.items() if isinstance(block, dict) else ():
        if not isinstance(value, str):
            yield from _literal_paths(value)
        elif key.startswith("@") or _VARIABLE.fullmatch(value):
            continue
        elif "/" in value or "\\" in value or os.path.exists(value):
            yield block, key


def quoted_config(config: Config) -> str:
    """confection writes a path's "$" as "$$", and keeps both when spaCy reads that again."""
    return config.to_str(interpolate=False).replace("$$", r"\u0024")

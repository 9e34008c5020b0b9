"""What an exported package does on import and on `spacy.load`. The wheel carries this module."""

from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.util import get_model_meta, load_model_from_path, registry

from ..pipeline import factory
from .runtime import ExportedModel

ARCHITECTURE = "spacy-shact.Exported.v1"
# The folders of an exported package.
CODE, MODELS, PIPELINE = "_shact", "models", "pipeline"


def prefix_of(package: str) -> str:
    """RETURNS the start of its registered names. spaCy allows no dot in a factory's."""
    return f"{package}_"


def register(folder: Path) -> None:
    def build(*, number: int = 0, n_threads: int = 0) -> ExportedModel:
        return ExportedModel(folder / MODELS / str(number), n_threads)

    prefix = prefix_of(folder.name)
    registry.architectures(prefix + ARCHITECTURE, func=build)
    factory.register(prefix, {"@architectures": prefix + ARCHITECTURE})


def load(folder: Path, **overrides: Any) -> Language:
    return load_model_from_path(folder / PIPELINE, meta=get_model_meta(folder), **overrides)

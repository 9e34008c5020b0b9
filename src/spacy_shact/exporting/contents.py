"""Writing the package of a pipeline whose models are exported. `exported.package` shows it."""

import shutil
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import srsly
from spacy.cli.package import get_third_party_dependencies
from spacy.language import DEFAULT_CONFIG, Language
from spacy.util import split_requirement
from thinc.api import Config

from ..errors import ShactError
from ..exported.package import ARCHITECTURE, CODE, PIPELINE, prefix_of, with_prefix
from ..training.saving import needed_strings

_SOURCE = Path(__file__).parent.parent
_CARRIED = (
    *("constants.py", "errors.py", "text", "spans", "postprocess"),
    *("batching", "exported", "pipeline"),
)
_NOT_CARRIED = _SOURCE / "pipeline" / "load.py"  # for commands only
_OURS = "spacy-shact"
_NEEDED = ("spacy", "onnxruntime", "tokenizers", "regex")
_NEEDS_TORCH = ("spacy-transformers", "spacy-curated-transformers")
# What a person wrote in meta.json about the pipeline, and its scores. Tools add other keys.
_META_KEYS = ("description", "author", "email", "url", "license", "sources", "notes", "performance")

_INIT = f'''\
"""A spaCy pipeline, exported by spacy-shact. Open it with `spacy.load`."""

from pathlib import Path

from spacy.util import get_model_meta, load_model_from_path

from .{CODE}.errors import ShactError
from .{CODE}.exported import package as _package
from .{CODE}.pipeline import factory as _factory
from .{CODE}.postprocess.entities import Entity, entities
from .{CODE}.postprocess.redaction import Redaction, Replacement, redact
from .{CODE}.spans.mentions import Mention, Relation, mentions, relations
from .{CODE}.spans.tidy import tidy
from .{CODE}.postprocess.trees import Node, trees

__all__ = [
    *("Entity", "Mention", "Node", "Redaction", "Relation", "Replacement", "ShactError"),
    *("entities", "mentions", "redact", "relations", "tidy", "trees"),
]

_HERE = Path(__file__).parent


def load(**overrides):
    return load_model_from_path(_HERE / "{PIPELINE}", meta=get_model_meta(_HERE), **overrides)


_model = {{"@architectures": _package.register_models(_HERE)}}
_factory.register(_package.prefix_of(_HERE.name), _model)
'''


def make_meta(nlp: Language, name: str, version: str) -> dict[str, Any]:
    """Refuses if another component needs torch."""
    found = get_third_party_dependencies(nlp.config) + nlp.meta.get("requirements", [])
    others = {_name(line): line for line in found if _name(line) != _OURS}
    if heavy := [name for name in _NEEDS_TORCH if name in others]:
        raise ShactError(
            f"The pipeline cannot be exported: one of its components is from {heavy[0]}, which "
            "runs on torch. Remove that component, or deploy with `python -m spacy package`."
        )
    own = [line.partition(";")[0] for line in distribution(_OURS).requires or []]
    requirements = others | {_name(line): line for line in own if _name(line) in _NEEDED}
    kept = {key: nlp.meta[key] for key in _META_KEYS if key in nlp.meta}
    return kept | {"name": name, "version": version, "requirements": sorted(requirements.values())}


def _name(requirement: str) -> str:
    return split_requirement(requirement)[0].lower().replace("_", "-")


def write_package(nlp: Language, pipes: list[Any], folder: Path) -> None:
    """pipes: those of ours, with their exported models, which lie in the folder already."""
    nlp.to_disk(folder / PIPELINE, exclude=["config.cfg"])
    for file in (folder / PIPELINE).rglob("strings.json"):  # these list every word of training
        srsly.write_json(file, needed_strings(nlp))
    config = _running_config(nlp)
    for number, pipe in enumerate(pipes):
        model = {"@architectures": ARCHITECTURE, "number": number, "n_threads": 0}
        config["components"][pipe.name].update(model=model, precision=pipe.precision)
    config = with_prefix(config, old="", new=prefix_of(folder.name))
    config.to_disk(folder / PIPELINE / "config.cfg")
    shutil.copyfile(folder / PIPELINE / "meta.json", folder / "meta.json")
    (folder / "__init__.py").write_text(_INIT, "utf8")
    for part in (_SOURCE / name for name in _CARRIED):
        for file in set(part.rglob("*.py") if part.is_dir() else [part]) - {_NOT_CARRIED}:
            copy = folder / CODE / file.relative_to(_SOURCE)
            copy.parent.mkdir(parents=True, exist_ok=True)
            (copy.parent / "__init__.py").touch()
            shutil.copyfile(file, copy)


def _running_config(nlp: Language) -> Config:
    """Only the sections that running reads. The others tell of training, and hold its paths."""
    config = nlp.config.interpolate()
    return Config(
        {**DEFAULT_CONFIG.copy(), "nlp": config["nlp"], "components": config["components"]}
    )

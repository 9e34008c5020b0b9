"""Building the wheel of a pipeline whose models are exported."""

import shutil
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import srsly
from build import ProjectBuilder
from pyproject_hooks import quiet_subprocess_runner
from spacy.cli.package import get_third_party_dependencies
from spacy.language import Language
from spacy.util import split_requirement
from thinc.api import Config

from ..errors import ShactError
from ..exported.package import ARCHITECTURE, CODE, PIPELINE, prefix_of
from ..pipeline.component import ShactSpans

_SOURCE = Path(__file__).parent.parent
_CARRIED = [
    *("constants.py", "errors.py", "text", "spans", "batching", "exported", "pipeline"),
]
_OURS = "spacy-shact"
_NEEDED = ("spacy", "onnxruntime", "tokenizers", "regex")
_WORDLESS = ("shact_", "sentencizer", "entity_ruler", "span_ruler")  # factories
_NEEDS_TORCH = ("spacy-transformers", "spacy-curated-transformers")

_INIT = f'''\
"""A spaCy pipeline, exported by spacy-shact. Open it with `spacy.load`."""

from pathlib import Path

from spacy.util import get_model_meta, load_model_from_path

from .{CODE}.errors import ShactError
from .{CODE}.exported import package as _package
from .{CODE}.pipeline import factory as _factory
from .{CODE}.spans.mentions import Mention, Relation, mentions, relations
from .{CODE}.spans.tidy import tidy
from .{CODE}.spans.trees import Node, trees

__all__ = ["Mention", "Node", "Relation", "ShactError", "mentions", "relations", "tidy", "trees"]


def load(**overrides):
    return load_model_from_path(_HERE / "{PIPELINE}", meta=get_model_meta(_HERE), **overrides)


_HERE = Path(__file__).parent
_model = {{"@architectures": _package.register_models(_HERE)}}
_factory.register(_package.prefix_of(_HERE.name), _model)
'''
_SETUP = "import json, setuptools\nsetuptools.setup(**json.load(open('setup.json')))\n"


def list_requirements(nlp: Language) -> list[str]:
    """Refuses if another component needs torch."""
    found = get_third_party_dependencies(nlp.config) + nlp.meta.get("requirements", [])
    others = {_name(line): line for line in found if _name(line) != _OURS}
    if heavy := [name for name in _NEEDS_TORCH if name in others]:
        raise ShactError(
            f"The pipeline cannot be exported: one of its components is from {heavy[0]}, which "
            "runs on torch. Remove that component, or deploy with `python -m spacy package`."
        )
    has_terms = any(pipe.lexicon for _, pipe in nlp.components if isinstance(pipe, ShactSpans))
    needed = [*_NEEDED, "rapidfuzz"] if has_terms else _NEEDED
    own = [line.partition(";")[0] for line in distribution(_OURS).requires or []]
    return sorted((others | {_name(line): line for line in own if _name(line) in needed}).values())


def _name(requirement: str) -> str:
    return split_requirement(requirement)[0].lower().replace("_", "-")


def write_package(nlp: Language, folder: Path, meta: dict[str, Any]) -> None:
    """nlp: with its exported models, which lie in the folder already."""
    nlp.to_disk(folder / PIPELINE)
    # spaCy saves every word that training saw, such as patients' names. Only others may need them.
    factories = (nlp.get_pipe_meta(name).factory for name in nlp.component_names)
    if not nlp.vocab.vectors_length and all(f.startswith(_WORDLESS) for f in factories):
        labels = sorted({label for labels in nlp.pipe_labels.values() for label in labels})
        srsly.write_json(folder / PIPELINE / "vocab" / "strings.json", labels)
    _private_config(nlp, prefix_of(folder.name)).to_disk(
        folder / PIPELINE / "config.cfg", interpolate=False
    )
    for place in (folder, folder / PIPELINE):
        srsly.write_json(
            place / "meta.json", srsly.read_json(folder / PIPELINE / "meta.json") | meta
        )  # type: ignore[operator]
    (folder / "__init__.py").write_text(_INIT, "utf8")
    for part in (_SOURCE / name for name in _CARRIED):
        for file in part.rglob("*.py") if part.is_dir() else [part]:
            if file == _SOURCE / "pipeline" / "load.py":
                continue
            copy = folder / CODE / file.relative_to(_SOURCE)
            copy.parent.mkdir(parents=True, exist_ok=True)
            (copy.parent / "__init__.py").touch()
            shutil.copyfile(file, copy)
    (folder / CODE / "LICENSE").write_text(distribution(_OURS).read_text("licenses/LICENSE") or "")


def _private_config(nlp: Language, prefix: str) -> Config:
    config = nlp.config.copy()
    ours = [(name, pipe) for name, pipe in nlp.components if isinstance(pipe, ShactSpans)]
    for number, (name, pipe) in enumerate(ours):
        model = {"@architectures": ARCHITECTURE, "number": number, "n_threads": 0}
        config["components"][name].update(model=model, precision=pipe.precision)

    def rename(block: dict[str, Any]) -> None:
        for key, value in block.items():
            if isinstance(value, dict):
                rename(value)
            elif (key == "factory" or key.startswith("@")) and value.startswith(("shact_", _OURS)):
                block[key] = prefix + value

    rename(config["nlp"])
    rename(config["components"])
    return config


def build_wheel(folder: Path, meta: dict[str, Any], output: Path) -> Path:
    """folder: the package, alone in its parent."""
    package = folder.name
    settings = {
        "name": package,
        "version": meta["version"],
        **{key: meta[key] for key in ("description", "author", "url", "license") if meta.get(key)},
        "packages": [package],
        "package_data": {package: ["**/*"]},
        "python_requires": distribution(_OURS).metadata["Requires-Python"],
        "install_requires": meta["requirements"],
        # The second lets spaCy open a saved copy of the pipeline too.
        "entry_points": {
            group: [f"{package} = {package}"] for group in ("spacy_models", "spacy_factories")
        },
    }
    srsly.write_json(folder.parent / "setup.json", settings)
    (folder.parent / "setup.py").write_text(_SETUP, "utf8")
    return Path(
        ProjectBuilder(folder.parent, runner=quiet_subprocess_runner).build("wheel", output)
    )

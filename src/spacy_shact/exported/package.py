"""The package of an exported pipeline, and opening one that is not installed.

    en_NAME/
        __init__.py, meta.json
        pipeline/     as `nlp.to_disk` writes it
        models/0/     the graphs of each component of ours
        _shact/       a private copy of the modules that predict

The copy registers every name under the package's own prefix. So the wheel needs no spacy-shact,
and shares a process with any version of it, and with other exported pipelines.
"""

import shutil
import tempfile
import weakref
import zipfile
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.util import get_model_meta, load_config, load_model_from_config, registry
from thinc.api import Model

CODE, MODELS, PIPELINE = "_shact", "models", "pipeline"
ARCHITECTURE = "spacy-shact.Exported.v1"


def prefix_of(package: str) -> str:
    """RETURNS the start of its registered names. spaCy allows no dot in a factory's."""
    return f"{package}_"


def with_prefix(block: Any, *, old: str, new: str) -> Any:
    """RETURNS a copy of a config, with another prefix before each registered name of ours."""
    ours, renamed = (f"{old}shact_", f"{old}spacy-shact."), block.copy()
    for key, value in block.items():
        if isinstance(value, dict):
            renamed[key] = with_prefix(value, old=old, new=new)
        elif (key == "factory" or key.startswith("@")) and str(value).startswith(ours):
            renamed[key] = new + value.removeprefix(old)
    return renamed


def register_models(package: Path) -> str:
    """What an installed package does on import. RETURNS the name of its architecture."""

    def build(*, number: int = 0, n_threads: int = 0) -> Model:
        return _build_from_folder(folder=str(package / MODELS / str(number)), n_threads=n_threads)

    name = prefix_of(package.name) + ARCHITECTURE
    registry.architectures(name, func=build)
    return name


def is_wheel(path: Path) -> bool:
    """Whether this is a wheel that `export` wrote, in any release."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as wheel:
        return any(name.split("/")[1:2] == [CODE] for name in wheel.namelist())


def find_package(folder: Path) -> Path | None:
    """folder: a package, the pipeline in it, or an unpacked wheel."""
    places = [folder, *([folder.parent] if folder.name == PIPELINE else []), *folder.glob("*/")]
    found = [place for place in places if (place / CODE).is_dir() and (place / MODELS).is_dir()]
    return found[0] if len(found) == 1 else None


def open_wheel(path: Path) -> Language:
    """Its files lie in a temporary folder for as long as the pipeline lives."""
    folder = Path(tempfile.mkdtemp(prefix="shact-wheel-"))
    try:
        with zipfile.ZipFile(path) as wheel:
            wheel.extractall(folder)
        (code,) = folder.glob(f"*/{CODE}")
        nlp = open_package(code.parent)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(nlp, shutil.rmtree, folder, ignore_errors=True)
    return nlp


def open_package(package: Path) -> Language:
    """Reads its data with the running spacy-shact, and imports none of its code. So it may have
    the name of an installed package, as the next version of a model does."""
    meta = get_model_meta(package)
    prefix = prefix_of(f"{meta['lang']}_{meta['name']}")
    config = with_prefix(load_config(package / PIPELINE / "config.cfg"), old=prefix, new="")
    for component in config["components"].values():
        model = component.get("model")
        if isinstance(model, dict) and model.get("@architectures") == ARCHITECTURE:
            model["folder"] = str(package / MODELS / str(model.pop("number")))
    registry.architectures(ARCHITECTURE, func=_build_from_folder)
    return load_model_from_config(config, meta=meta).from_disk(package / PIPELINE)


def _build_from_folder(*, folder: str, n_threads: int = 0) -> Model:
    from .model import ExportedModel  # only now, as spaCy imports a package for every pipeline

    return ExportedModel(Path(folder), n_threads)

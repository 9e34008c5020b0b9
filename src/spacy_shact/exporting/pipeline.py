"""From a trained pipeline to its wheel."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from packaging.version import InvalidVersion, Version
from spacy.language import Language

from ..atomic import replacing
from ..errors import ShactError, check_choice
from ..exported.model import ExportedModel
from ..exported.package import MODELS, is_wheel
from ..models.runtime.int8 import require_onnx_runtime
from ..outputs import Output, check_outputs
from ..pipeline.component import ShactSpans
from ..pipeline.load import is_exported, load_any_pipeline
from .check import SAMPLE_TEXTS, Agreement, compare
from .graphs import check_exportable, write_model
from .wheel import build_wheel, list_requirements, write_package


@dataclass
class Export:
    package: str
    wheel: Path
    agreements: dict[str, Agreement]  # by component


def export_pipeline(
    model: str, output: Path, name: str, *, precision: str = "fp32", version: str | None = None
) -> Export:
    """Write the wheel of the package LANG_NAME into the folder `output`."""
    check_choice("precision", precision, ["fp32", "int8"])
    if not re.fullmatch("[a-z0-9]+(_[a-z0-9]+)*", name):
        raise ShactError(
            f"--name is {name!r}, which cannot be part of a package's name. Use lower-case ASCII "
            "letters, digits and single underscores, as in 'legal_ner'."
        )
    require_onnx_runtime("`export`")
    nlp = load_any_pipeline(model, gpu_id=-1)
    pipes = _exportable_pipes(nlp)
    meta = {
        **{key: nlp.meta.get(key) for key in ("description", "author", "url", "license")},
        "name": name,
        "version": _normalized(version or nlp.meta["version"]),
        "requirements": list_requirements(nlp),
    }
    package = f"{nlp.lang}_{name}"
    wheel = output / f"{package}-{meta['version']}-py3-none-any.whl"
    check_outputs([Output("--output", wheel, is_wheel)])

    docs, agreements = list(nlp.pipe(SAMPLE_TEXTS)), {}
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary, "source", package)
        for number, pipe in enumerate(pipes):
            write_model(pipe.model, folder / MODELS / str(number), precision)
            exported = ExportedModel(folder / MODELS / str(number))
            agreements[pipe.name] = compare(pipe, exported, precision, docs)
        write_package(nlp, folder, meta)
        with replacing(wheel) as draft:
            shutil.copyfile(build_wheel(folder, meta, Path(temporary)), draft)
    return Export(package, wheel, agreements)


def _exportable_pipes(nlp: Language) -> list[Any]:
    pipes: list[Any] = [pipe for _, pipe in nlp.components if isinstance(pipe, ShactSpans)]
    if not pipes or is_exported(nlp):
        raise ShactError(
            f"The pipeline has no shact_spans component to export; it has {nlp.pipe_names}. Name "
            "a pipeline that spacy-shact trained, such as training/model-best, and not its export."
        )
    for pipe in pipes:
        check_exportable(pipe.name, pipe.model)
    return pipes


def _normalized(version: str) -> str:
    try:
        return str(Version(version))
    except InvalidVersion:
        raise ShactError(f"{version!r} is no version. Pass one such as --version 1.0.0.") from None

"""From a trained pipeline to its wheel."""

import re
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from packaging.version import InvalidVersion, Version
from spacy.language import Language
from spacy.util import load_model_from_config
from thinc.api import use_ops

from ..atomic import replacing
from ..errors import ShactError, check_choice
from ..exported.model import ExportedModel
from ..exported.package import MODELS, is_wheel
from ..models.runtime.int8 import require_onnx_runtime
from ..outputs import Output, check_outputs
from ..pipeline.component import ShactSpans
from ..pipeline.load import load_any_pipeline
from .check import SAMPLE_TEXTS, Difference, compare, open_written, predicted_numbers
from .contents import make_meta, write_package
from .graphs import check_exportable, write_model
from .notices import list_notices
from .wheel import TAG, write_wheel


@dataclass
class Export:
    package: str  # the name for `spacy.load`, once the wheel is installed
    wheel: Path
    differences: dict[str, Difference]  # by component: from the source, on sample texts
    notice: str  # whose code and weights the wheel holds, and under which terms


def export(
    model: str | Path | Language,
    output: str | Path,
    *,
    name: str,
    precision: Literal["fp32", "int8"] = "fp32",
    version: str | None = None,
) -> Export:
    """Write a trained pipeline as a wheel that runs on ONNX Runtime, without torch.

    model: a pipeline's folder or installed name, or a loaded pipeline. That is exported as
        `nlp.to_disk` would save it, and stays as it is.
    output: the folder to write the wheel to.
    name: with "mine", an English pipeline's package is en_mine.
    version: the package's; by default the one in the pipeline's meta.
    """
    check_choice("precision", precision, ["fp32", "int8"])
    if not re.fullmatch("[a-z0-9]+(_[a-z0-9]+)*", name):
        raise ShactError(
            f"--name is {name!r}, which cannot be part of a package's name. Use lower-case ASCII "
            "letters, digits and single underscores, as in 'legal_ner'."
        )
    require_onnx_runtime("`export`")
    with use_ops("numpy"), TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        nlp = _own_copy(model)
        pipes = _exportable_pipes(nlp)
        nlp.meta = make_meta(nlp, name, _normalized(version or nlp.meta["version"]))
        package = Path(temporary, f"{nlp.lang}_{name}")
        wheel = Path(output, f"{package.name}-{nlp.meta['version']}-{TAG}.whl")
        check_outputs([Output("--output", wheel, is_wheel)])
        notices = list_notices(nlp, pipes)
        differences = _write_and_check(nlp, pipes, package, precision)
        with replacing(wheel) as draft:
            write_wheel(draft, package, nlp.meta, notices)
    return Export(package.name, wheel, differences, notices["NOTICE"])


def _own_copy(model: str | Path | Language) -> Language:
    """On the CPU. Exporting takes its models away."""
    if isinstance(model, Language):
        return load_model_from_config(model.config.copy()).from_bytes(model.to_bytes())
    return load_any_pipeline(model, gpu_id=-1)


def _exportable_pipes(nlp: Language) -> list[Any]:
    ours: list[Any] = [pipe for _, pipe in nlp.components if isinstance(pipe, ShactSpans)]
    if not (pipes := [pipe for pipe in ours if not isinstance(pipe.model, ExportedModel)]):
        raise ShactError(
            f"The pipeline has no shact_spans component to export; it has {nlp.pipe_names}. Name "
            "a pipeline that spacy-shact trained, such as training/model-best, and not its export."
        )
    for pipe in pipes:
        check_exportable(pipe.name, pipe.model)
    return pipes


def _write_and_check(
    nlp: Language, pipes: list[Any], package: Path, precision: str
) -> dict[str, Difference]:
    docs, expected = list(nlp.pipe(SAMPLE_TEXTS)), {}
    for number, pipe in enumerate(pipes):
        pipe.precision = "fp32"
        expected[pipe.name] = predicted_numbers(pipe, docs)
        write_model(pipe.model, folder := package / MODELS / str(number), precision)
        pipe.model, pipe.precision = ExportedModel(folder), precision
    write_package(nlp, pipes, package)
    written = dict(open_written(package).components)
    return {name: compare(numbers, written[name], docs) for name, numbers in expected.items()}


def _normalized(version: str) -> str:
    try:
        return str(Version(version))
    except InvalidVersion:
        raise ShactError(f"{version!r} is no version. Pass one such as --version 1.0.0.") from None

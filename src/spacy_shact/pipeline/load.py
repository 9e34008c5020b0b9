"""Loading a trained or exported pipeline for a command."""

from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language

from ..batching.protocol import PRECISIONS
from ..errors import ShactError, check_choice
from ..exported.package import ARCHITECTURE, find_package, is_wheel, open_package, open_wheel
from ..models.encoders.loading import refusing_to_prompt
from .component import ShactSpans


def load_pipeline(model: str | Path, *, gpu_id: int, precision: str | None = None) -> Language:
    """precision: for every component of ours."""
    nlp = load_any_pipeline(model, gpu_id=gpu_id)
    if precision is None:
        return nlp
    check_choice("precision", precision, PRECISIONS)
    if not (pipes := span_components(nlp)):
        raise ShactError(f"--precision is for shact_spans, which '{model}' lacks. Leave it out.")
    for pipe in pipes:
        if is_exported(nlp) and precision not in ("auto", pipe.precision):
            raise ShactError(
                f"'{model}' was exported in {pipe.precision}, and cannot run in {precision}. Leave "
                "out --precision, or name the pipeline that it was exported from."
            )
        pipe.precision = precision
    return nlp


def span_components(nlp: Language) -> list[ShactSpans]:
    """The enabled components of ours, in order.

    By their factories: an installed export has its own copy of the class, under a prefixed name.
    """
    pipes: list[Any] = [
        pipe
        for name, pipe in nlp.pipeline
        if isinstance(pipe, ShactSpans) or nlp.get_pipe_meta(name).factory.endswith("_shact_spans")
    ]
    return pipes


def is_exported(nlp: Language) -> bool:
    """Whether a component of ours runs exported graphs, and so only predicts."""
    models = (nlp.get_pipe_config(pipe.name).get("model", {}) for pipe in span_components(nlp))
    return any(model.get("@architectures", "").endswith(ARCHITECTURE) for model in models)


def find_pipe(nlp: Language, spans_key: str | None) -> ShactSpans:
    pipes = {pipe.spans_key: pipe for pipe in span_components(nlp)}
    if not pipes:
        raise ShactError(
            f"The pipeline has no shact_spans component; it has {nlp.pipe_names}. "
            "Train one with `python -m spacy shact train`."
        )
    if spans_key is None and len(pipes) == 1:
        (spans_key,) = pipes
    if spans_key not in pipes:
        raise ShactError(f"The pipeline writes {list(pipes)}. Choose one with --spans-key.")
    return pipes[spans_key]


def load_any_pipeline(model: str | Path, *, gpu_id: int) -> Language:
    """With or without a component of ours.

    model: a pipeline's folder, an installed package, or an exported wheel, also unpacked.
    """
    if gpu_id >= 0:
        try:
            spacy.require_gpu(gpu_id)
        except (ValueError, RuntimeError) as error:
            raise ShactError(f"--gpu-id {gpu_id} cannot be used: {error}") from error
    try:
        with refusing_to_prompt():
            nlp = _open(model)
    except (ShactError, MemoryError):
        raise
    except Exception as error:
        raise ShactError(
            f"spaCy cannot load the pipeline '{model}'. Check that its files are whole, and that "
            f"its components are installed. {type(error).__name__}: {error}"
        ) from error
    if gpu_id >= 0 and is_exported(nlp):
        raise ShactError(
            f"'{model}' is an exported pipeline, which runs on the CPU. Leave out --gpu-id, or "
            "name the pipeline that it was exported from."
        )
    if not {"parser", "ner"} & {nlp.get_pipe_meta(name).factory for name in nlp.pipe_names}:
        nlp.max_length = max(nlp.max_length, 10**8)  # the limit guards those two's memory
    return nlp


def files_of(model: str | Path) -> Path:
    """RETURNS the folder or wheel of a pipeline that has loaded."""
    return Path(model) if Path(model).exists() else spacy.util.get_package_path(str(model))


def is_pipeline(model: str | Path) -> bool:
    """Whether `load_any_pipeline` would try to load it."""
    path = Path(model)
    if not path.exists():
        return bool(entry_points(group="spacy_models", name=str(model)))
    is_saved = (path / "meta.json").exists() and (path / "config.cfg").exists()
    return is_saved or path.suffix == ".whl" or find_package(path.resolve()) is not None


def _open(model: str | Path) -> Language:
    path = Path(model)
    # Not `spacy.load(name)` alone, which imports any library of that name.
    if isinstance(model, str) and entry_points(group="spacy_models", name=model):
        return spacy.load(model)
    if is_wheel(path):
        return open_wheel(path)
    if package := find_package(path.resolve()):
        return open_package(package)
    if (path / "meta.json").exists():
        return spacy.load(path)
    if path.suffix == ".whl" and path.exists():
        raise ShactError(
            f"'{model}' is not a whole wheel from `spacy shact export`. If it is from `spacy "
            "package`, install it with pip, and name its package."
        )
    raise ShactError(
        f"There is no pipeline at '{model}'. Name a trained pipeline's folder, such as "
        "training/model-best, an installed package, or an exported wheel."
    )

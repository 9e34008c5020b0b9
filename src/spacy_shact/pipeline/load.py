"""Loading a trained pipeline for a command."""

from pathlib import Path

import spacy
from spacy.language import Language

from ..batching.protocol import PRECISIONS
from ..errors import ShactError, came_through_us, check_choice
from .component import ShactSpans


def load_pipeline(
    model: str, *, spans_key: str | None, gpu_id: int, precision: str | None = None
) -> tuple[Language, ShactSpans]:
    """spans_key: which component is meant, if there are several."""
    nlp = load_any_pipeline(model, gpu_id=gpu_id)
    pipe = find_pipe(nlp, spans_key)
    if precision is not None:
        check_choice("precision", precision, PRECISIONS)
        pipe.precision = precision
    return nlp, pipe


def find_pipe(nlp: Language, spans_key: str | None) -> ShactSpans:
    pipes = {pipe.spans_key: pipe for _, pipe in nlp.pipeline if isinstance(pipe, ShactSpans)}
    if not pipes:
        raise ShactError(
            f"The pipeline has no shact_spans component; it has {nlp.pipe_names}. "
            "Train one from `python -m spacy shact init cpu`."
        )
    if spans_key is None and len(pipes) == 1:
        (spans_key,) = pipes
    if spans_key not in pipes:
        raise ShactError(f"The pipeline writes {list(pipes)}. Choose one with --spans-key.")
    return pipes[spans_key]


def load_any_pipeline(model: str, *, gpu_id: int) -> Language:
    """With or without a component of ours."""
    if not (Path(model) / "meta.json").exists() and not _is_package(model):
        raise ShactError(
            f"There is no pipeline at {model!r}. Name a trained pipeline's folder, such as "
            "training/model-best, or an installed package."
        )
    if gpu_id >= 0:
        try:
            spacy.require_gpu(gpu_id)
        except (ValueError, RuntimeError) as error:
            raise ShactError(f"--gpu-id {gpu_id} cannot be used: {error}") from error
    try:
        nlp = spacy.load(model)
    except Exception as error:
        if came_through_us(error) or isinstance(error, MemoryError):
            raise
        raise ShactError(
            f"spaCy cannot load the pipeline {model!r}. Check that its files are whole, and that "
            f"its components are installed. {type(error).__name__}: {error}"
        ) from error
    if not {"parser", "ner"} & {nlp.get_pipe_meta(name).factory for name in nlp.pipe_names}:
        nlp.max_length = max(nlp.max_length, 10**8)  # the limit guards those two's memory
    return nlp


def _is_package(name: str) -> bool:
    """Whether an installed package is a pipeline, and not just any library."""
    return name in spacy.util.get_installed_models()

"""Loading a trained pipeline for a command."""

from pathlib import Path

import spacy
from spacy.language import Language

from .component import ShactSpans


def load_pipeline(
    model: str, *, spans_key: str | None, gpu_id: int, precision: str | None = None
) -> tuple[Language, ShactSpans]:
    """spans_key: which component is meant, if there are several."""
    if not (Path(model) / "meta.json").exists() and not _is_package(model):
        raise ValueError(
            f"There is no pipeline at {model!r}. Name a trained pipeline's folder, such as "
            "training/model-best, or an installed package."
        )
    if gpu_id >= 0:
        spacy.require_gpu(gpu_id)
    nlp = spacy.load(model)
    pipes = {pipe.spans_key: pipe for _, pipe in nlp.pipeline if isinstance(pipe, ShactSpans)}
    if not pipes:
        raise ValueError(
            f"The pipeline {model!r} has no shact_spans component; it has {nlp.pipe_names}. "
            "Train one from `python -m spacy shact init cpu`."
        )
    if spans_key is None and len(pipes) == 1:
        (spans_key,) = pipes
    if spans_key not in pipes:
        raise ValueError(f"The pipeline writes {list(pipes)}. Choose one with --spans-key.")
    if precision is not None:
        pipes[spans_key].precision = precision
    if not {"parser", "ner"} & {nlp.get_pipe_meta(name).factory for name in nlp.pipe_names}:
        nlp.max_length = max(nlp.max_length, 10**8)  # the limit guards those two's memory
    return nlp, pipes[spans_key]


def _is_package(name: str) -> bool:
    """Whether an installed package is a pipeline, and not just any library."""
    return name in spacy.util.get_installed_models()

"""The part of a config that takes its components from a trained pipeline."""

from collections import Counter
from pathlib import Path
from typing import Any

from spacy.language import Language

from ..pipeline.component import ShactSpans


def listened_to(nlp: Language, pipe: ShactSpans) -> list[str]:
    return [name for name in nlp.pipe_names if pipe.name in _listeners(nlp, name)]


def _listeners(nlp: Language, name: str) -> list[str]:
    return getattr(nlp.get_pipe(name), "listening_components", [])


def source_settings(
    model: str | Path, nlp: Language, pipe: ShactSpans
) -> tuple[dict[str, Any], str]:
    """RETURNS settings by dotted path, and a sentence on them."""
    upstream = listened_to(nlp, pipe)
    if any(set(_listeners(nlp, name)) - {pipe.name} for name in upstream):
        upstream = []  # the others are frozen, and would not fit a transformer that moved on
    learning = [*upstream, pipe.name]
    earlier = nlp.pipe_names[: nlp.pipe_names.index(pipe.name)]
    frozen = [
        name
        for name, other in nlp.components
        if name not in learning and hasattr(other, "initialize")
    ]
    annotating = [name for name in earlier if name not in learning]
    source = "${paths.source}"
    settings = {
        "nlp": {**nlp.config["nlp"]},
        "components": {name: {"source": source} for name in nlp.component_names},
        "training.frozen_components": frozen,
        "training.annotating_components": annotating,
        "initialize.before_init": {
            "@callbacks": "spacy-shact.copy_words.v1",
            "source": source,
        },
    }
    stay = [name for name in nlp.component_names if name not in learning]
    kept = f"; {', '.join(stay)} stay{'s' * (len(stay) == 1)} as before" if stay else ""
    return settings, f"{model} is fine-tuned, at a learning rate that rises slowly{kept}."


def describe_labels(pipe: ShactSpans, marked: Counter[str]) -> list[str]:
    new, unmarked = sorted(set(marked) - set(pipe.labels)), sorted(set(pipe.labels) - set(marked))
    reasons = [f"New labels: {', '.join(new)}."] if new else []
    if unmarked and marked:
        reasons.append(
            f"The corpus never marks {', '.join(unmarked)}, so the model rehearses those and keeps "
            "finding them. That triples the time: if you no longer need them, list all labels with "
            "--annotated-labels."
        )
    if unmarked and new:
        reasons.append(
            "If a new label is an old one by another name, rename it with `spacy shact convert "
            "--labels`."
        )
    return reasons

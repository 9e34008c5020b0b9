"""Runs of spaCy's own components, to set ours against."""

import math
from dataclasses import replace
from typing import Any

from .runs import FINAL, Run

SPANCAT, NER = "benchmarks/accuracy/spancat.cfg", "benchmarks/accuracy/ner.cfg"
# spancat's own output layer, but that each score starts near 0.0025, and not near 0.5.
_PRIMED_SCORER = {
    "@layers": "chain.v1",
    "*": {
        "linear": {
            "@layers": "Linear.v1",
            "init_b": {"@initializers": "uniform_init.v1", "lo": -6.0, "hi": -6.0},
        },
        "logistic": {"@layers": "Logistic.v1"},
    },
}


def peer(
    corpus: str,
    config: str,
    steps: int,
    words: int,
    rate: float,
    longest: int = 0,
    warmup_steps: int = 50,
) -> Run:
    """longest: the span length that covers 99% of the gold."""
    settings: dict[str, Any] = {
        "training.max_steps": steps,
        "training.eval_frequency": steps,
        "training.batcher.size": words,
        # The same update, in parts of like length, which have less padding.
        "training.accumulate_gradient": math.ceil(words / 300),
        "training.optimizer.learn_rate.initial_rate": rate,
        "training.optimizer.learn_rate.warmup_steps": warmup_steps,
        "corpora.dev.limit": 20,  # the last checkpoint is the best one
        **({"components.spancat.suggester.max_size": longest} if longest else {}),
    }
    name = f"{corpus}-{'spancat' if longest else 'ner'}"
    return Run(name, corpus, config, settings=settings, splits=FINAL)


def primed(spancat: Run) -> Run:
    """Stock spancat's first updates only lower all scores, which can make the encoder collapse."""
    settings = spancat.settings | {"components.spancat.model.scorer": _PRIMED_SCORER}
    return replace(spancat, name=f"{spancat.name}-primed", settings=settings)

"""Which runs make up each table."""

from dataclasses import replace
from typing import Any

from .data import DOMAINS
from .runs import Run

SPANCAT, NER = "benchmarks/accuracy/spancat.cfg", "benchmarks/accuracy/ner.cfg"
MODEL = "components.shact_spans.model"
FINAL = ("dev", "test")
BASE = "roberta-base"
CORPORA = ("litbank", "genia", "conll2003", "conll2000")
SEEDS = (0, 1, 2)
# Scoring a base encoder in fp32 can take a third as long as training it.
IN_BF16 = {"components.shact_spans.precision": "bf16"}
PLAIN = {f"{MODEL}.adapter": False, "components.shact_spans.threshold": 0.5}


def _peer(corpus: str, config: str, steps: int, words: int, rate: float, longest: int = 0) -> Run:
    """longest: the span length that covers 99% of the gold."""
    settings: dict[str, Any] = {
        "training.max_steps": steps,
        "training.eval_frequency": steps,
        "training.batcher.size": words,
        "training.optimizer.learn_rate.initial_rate": rate,
        "corpora.dev.limit": 20,  # the last checkpoint is the best one
        **({"components.spancat.suggester.max_size": longest} if longest else {}),
    }
    name = f"{corpus}-{'spancat' if longest else 'ner'}"
    return Run(name, corpus, config, settings=settings, splits=FINAL)


OURS = {corpus: Run(f"{corpus}-cpu", corpus, splits=FINAL) for corpus in CORPORA}
GENIA, LITBANK = OURS["genia"], OURS["litbank"]
GENIA_HITRANS = Run(
    "genia-hitrans",
    "genia",
    "hitrans",
    splits=FINAL,
    settings={f"{MODEL}.depth": 8, "training.max_steps": 2280, "training.eval_frequency": 760},
)
GENIA_GPU = Run("genia-gpu-0", "genia", "gpu", splits=FINAL)


def _few(domain: str, name: str, seed: int, **options: Any) -> Run:
    return Run(
        f"{domain}-{name}-{seed}", domain, seed=seed, dev_split="dev20", splits=("test",), **options
    )


def _plain(corpus: str, steps: int) -> Run:
    settings = {**PLAIN, "training.max_steps": steps, "training.eval_frequency": steps}
    return replace(OURS[corpus], name=f"{corpus}-plain", settings=settings)


def _taught(corpus: str) -> list[Run]:
    """With a dev set of 20 sentences, as a user with so little gold would have."""
    alone = Run(f"{corpus}-few-cpu", corpus, train_split="few", dev_split="dev20", splits=("test",))
    teacher = replace(alone, name=f"{corpus}-few-base", encoder=BASE, settings=IN_BF16)
    return [alone, teacher, replace(alone, name=f"{corpus}-student", teacher=teacher)]


TABLES = {
    "corpora": list(OURS.values()),
    "plain": [_plain("genia", 4560), _plain("conll2003", 2640)],
    "accuracy": [
        replace(run, name=f"{run.corpus}-accuracy", optimize="accuracy", settings=IN_BF16)
        for run in OURS.values()
    ],
    # With no dev set to speak of, which would now be training data, the last checkpoint is kept.
    "train-and-dev": [
        Run(
            "genia-train-and-dev",
            "genia",
            train_split="train-and-dev",
            dev_split="dev20",
            splits=("test",),
        )
    ],
    "markers": [
        replace(
            LITBANK,
            name="litbank-no-markers",
            splits=("dev",),
            settings={f"{MODEL}.classifier.n_layers": 0},
        )
    ],
    "shared": [Run("litbank-shared", "litbank", "shared", splits=FINAL)],
    "hitrans": [GENIA_HITRANS],
    "base": [
        replace(OURS[corpus], name=f"{corpus}-base", encoder=BASE, settings=IN_BF16 | length)
        for corpus, length in [
            ("genia", {}),
            ("conll2000", {"training.max_steps": 1290, "training.eval_frequency": 430}),
        ]
    ],
    # Each peer's rate is the best of 1e-4, 3e-4 and 1e-3 on dev.
    "peers": [
        _peer("litbank", SPANCAT, 600, 800, 1e-4, 22),
        _peer("genia", SPANCAT, 1250, 800, 3e-4, 10),
        _peer("conll2003", SPANCAT, 1250, 800, 3e-4, 4),
        _peer("conll2003", NER, 1250, 800, 3e-4),
    ],
    "few": [_few(domain, "cpu", seed) for seed in SEEDS for domain in DOMAINS],
    "few-plain": [_few(d, "plain", seed, settings=PLAIN) for seed in SEEDS for d in DOMAINS],
    "few-base": [
        _few(domain, "base", 0, optimize="accuracy", settings=IN_BF16) for domain in DOMAINS
    ],
    # At the rate that was best on most of the large corpora.
    "few-peers": [
        replace(_peer(domain, SPANCAT, 360, 200, 3e-4, 8), splits=("test",)) for domain in DOMAINS
    ],
    "teachers": [*_taught("conll2003"), *_taught("litbank")],
}

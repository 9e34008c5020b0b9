"""Which runs make up each table."""

from dataclasses import replace
from typing import Any, get_args

from spacy_shact.constants import MULTILINGUAL_ENCODER

from .data import DOMAINS
from .noise import Noise
from .peers import NER, SPANCAT, peer, primed
from .runs import FINAL, Run

MODEL = "components.shact_spans.model"
BASE = "roberta-base"
CORPORA = ("litbank", "genia", "conll2003", "conll2000")
SEEDS = (0, 1, 2)
# Scoring a base encoder in fp32 can take a third as long as training it.
IN_BF16 = {"components.shact_spans.precision": "bf16"}
NO_CONTEXT = IN_BF16 | {f"{MODEL}.context": 0}
_TO_CONLL = "PERSON=PER,ORG,GPE=LOC,LOC,FAC=LOC,NORP=MISC,EVENT=MISC,LANGUAGE=MISC"
PLAIN = {f"{MODEL}.adapter": False, "components.shact_spans.threshold": 0.5}

OURS = {corpus: Run(f"{corpus}-cpu", corpus, splits=FINAL) for corpus in CORPORA}
GENIA, LITBANK = OURS["genia"], OURS["litbank"]
# With no dev set to speak of, which would now be training data, the last checkpoint is kept.
GENIA_WITH_DEV = Run(
    "genia-train-and-dev", "genia", train_split="train-and-dev", dev_split="dev20", splits=("test",)
)
GENIA_HITRANS = Run(
    "genia-hitrans",
    "genia",
    "hitrans",
    splits=FINAL,
    settings={f"{MODEL}.depth": 8, "training.max_steps": 2280, "training.eval_frequency": 760},
)
# Each peer's rate is the best of 1e-4, 3e-4 and 1e-3 on dev.
SPANCATS = [
    peer("litbank", SPANCAT, 600, 800, 1e-4, 22),
    peer("genia", SPANCAT, 1250, 800, 3e-4, 10),
    peer("conll2003", SPANCAT, 1250, 800, 3e-4, 4),
]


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


def _noisy(corpus: str, split: str, noise: str, seed: int) -> Run:
    """With no gold at all, not even for dev."""
    options: dict[str, Any] = {"teacher": noise, "raw_split": split, "settings": IN_BF16}
    name = f"{corpus}-{noise}-{seed}"
    return Run(
        name, corpus, seed=seed, train_split=None, dev_split=None, splits=("test",), **options
    )


def _from_stock_pipeline(seed: int) -> list[Run]:
    """RETURNS its student, that with 100 gold sentences, and those alone."""
    alone = replace(_noisy("conll2003", "sample", "en_core_web_sm", seed), teacher_labels=_TO_CONLL)
    both = replace(alone, name=f"conll2003-stock-and-gold-{seed}", train_split="hundred")
    both = replace(both, dev_split="dev20")
    gold = replace(both, name=f"conll2003-gold-{seed}", teacher=None, teacher_labels=None)
    return [alone, both, gold]


def _german_spancat(steps: int, words: int, rate: float, warmup_steps: int) -> Run:
    run = peer("germeval", SPANCAT, steps, words, rate, 5, warmup_steps)
    run.settings["components.transformer.model.name"] = MULTILINGUAL_ENCODER
    return run


def _german(split: str, dev: str, *peers: Run) -> list[Run]:
    ours = Run("germeval-cpu", "germeval", splits=("test",))
    accurate = replace(ours, name="germeval-accuracy", optimize="accuracy", settings=IN_BF16)
    return [
        replace(run, name=run.name.replace("-", f"-{split}-", 1), train_split=split, dev_split=dev)
        for run in (ours, accurate, *peers)
    ]


def _student(domain: str) -> Run:
    teacher = _few(domain, "base", 0, optimize="accuracy", settings=IN_BF16)
    return _few(domain, "student", 0, teacher=teacher)


TABLES = {
    "corpora": list(OURS.values()),
    "plain": [_plain("genia", 4560), _plain("conll2003", 2640)],
    "accuracy": [
        replace(run, name=f"{run.corpus}-accuracy", optimize="accuracy", settings=IN_BF16)
        for run in OURS.values()
    ],
    "no-context": [
        replace(GENIA, name="genia-no-context", optimize="accuracy", settings=NO_CONTEXT),
        replace(LITBANK, name="litbank-no-context", optimize="accuracy", settings=NO_CONTEXT),
        replace(
            LITBANK,
            name="litbank-no-context-or-adapter",
            optimize="accuracy",
            settings=NO_CONTEXT | {f"{MODEL}.adapter": False},
        ),
    ],
    "train-and-dev": [
        GENIA_WITH_DEV,
        replace(
            GENIA_WITH_DEV,
            name="genia-train-and-dev-accuracy",
            optimize="accuracy",
            settings=IN_BF16,
        ),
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
    "peers": [*SPANCATS, *map(primed, SPANCATS), peer("conll2003", NER, 1250, 800, 3e-4)],
    "few": [_few(domain, "cpu", seed) for seed in SEEDS for domain in DOMAINS],
    "few-plain": [_few(d, "plain", seed, settings=PLAIN) for seed in SEEDS for d in DOMAINS],
    "few-base": [
        _few(domain, "base", 0, optimize="accuracy", settings=IN_BF16) for domain in DOMAINS
    ],
    "few-students": [_student(domain) for domain in DOMAINS],
    # Chosen on AI's dev set.
    "few-peers": [peer(domain, SPANCAT, 1440, 200, 1e-4, 8, 250) for domain in DOMAINS],
    "teachers": [*_taught("conll2003"), *_taught("litbank")],
    "noisy": [
        *(_noisy("ai", "train", noise, seed) for seed in SEEDS for noise in get_args(Noise)),
        *(_noisy("conll2003", "sample", x, seed) for seed in SEEDS for x in get_args(Noise)),
        *(
            Run(
                f"conll2003-sample-{seed}",
                "conll2003",
                seed=seed,
                train_split="sample",
                dev_split="dev20",
                splits=("test",),
                settings=IN_BF16,
            )
            for seed in SEEDS
        ),
        *(run for seed in SEEDS for run in _from_stock_pipeline(seed)),
    ],
    # At a rate of 3e-4, spancat makes this encoder collapse, even if it is primed.
    "german": [
        *_german(
            "few",
            "dev20",
            _german_spancat(1440, 200, 5e-5, 250),
            primed(_german_spancat(360, 200, 1e-4, 50)),
        ),
        *_german("train", "dev", _german_spancat(1250, 800, 5e-5, 250)),
    ],
}

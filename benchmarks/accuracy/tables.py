"""Which runs make up each table."""

from dataclasses import replace
from typing import Any

from .runs import Run

CPU, GPU, HITRANS, PAPER = (f"configs/{name}.cfg" for name in ("cpu", "gpu", "hitrans", "paper"))
SPANCAT, NER = "benchmarks/accuracy/spancat.cfg", "benchmarks/accuracy/ner.cfg"
MODEL = "components.shact_spans.model"
FINAL = ("dev", "test")
_PART_LENGTH = "corpora.train.max_length"
_PEER_RATE = "training.optimizer.learn_rate.initial_rate"
_SMALL_ENCODER = {f"{MODEL}.encoder.name": "sentence-transformers/all-MiniLM-L6-v2"}
_SHALLOW = {f"{MODEL}.depth": 8}  # faster to train than 16, and GENIA's spans are short
_CONTEXT = {f"{MODEL}.context": 64, _PART_LENGTH: 200}

# Updates of 800 words. GENIA is about twice the size of the others.
_STEPS = {"genia": 2500, "litbank": 600, "conll2003": 1250, "conll2000": 1250}
# The span lengths that cover 99% of the gold, and spancat's best rate on dev.
_SPANCAT = {"genia": (10, 3e-4), "litbank": (22, 1e-4), "conll2003": (4, 3e-4)}


def _small(corpus: str, name: str, config: str, settings: dict[str, Any] | None = None) -> Run:
    steps = _STEPS[corpus]
    return Run(f"{corpus}-{name}", corpus, config, steps, 800, settings or {}, splits=FINAL)


def _big(corpus: str, name: str, seed: int, settings: dict[str, Any]) -> Run:
    settings = {"system.seed": seed, **settings, **(_CONTEXT if corpus == "conll2003" else {})}
    steps = 600 if corpus == "genia" else 300
    return Run(f"{corpus}-{name}-{seed}", corpus, GPU, steps, 3000, settings, splits=FINAL)


def _vary(run: Run, name: str, settings: dict[str, Any], **changes: Any) -> Run:
    return replace(run, name=name, settings=run.settings | settings, splits=("dev",), **changes)


_OURS = {corpus: _small(corpus, "cpu", CPU) for corpus in _STEPS}
GENIA, LITBANK = _OURS["genia"], _OURS["litbank"]
_PEERS = [
    *(
        _small(c, "spancat", SPANCAT, {"components.spancat.suggester.max_size": n, _PEER_RATE: r})
        for c, (n, r) in _SPANCAT.items()
    ),
    _small("conll2003", "ner", NER),
]
GENIA_HITRANS = _small("genia", "hitrans", HITRANS, _SHALLOW)
_LARGE = {f"{MODEL}.encoder.name": "FacebookAI/roberta-large", f"{MODEL}.encoder.lr_scale": 0.02}
GENIA_GPU = _big("genia", "base", 0, {})

# Short runs do not overfit, so they go without masking and dropout.
_PLAIN = {f"{MODEL}.encoder.masking": 0.0, "training.dropout": 0.0}
_LEVERS: dict[str, dict[str, Any]] = {
    "default": {},
    "context": _CONTEXT,
    "no-smoothing": {f"{MODEL}.schedule.smoothing": 0.0},
    "masking": {f"{MODEL}.encoder.masking": 0.05, "training.dropout": 0.1},
    "pooled": {f"{MODEL}.classifier": {"@misc": "spacy-shact.Pooled.v1"}},
}
# The quickest runs also go without smoothing, and prune harder.
_QUICK = _PLAIN | {f"{MODEL}.schedule.smoothing": 0.0, f"{MODEL}.classifier.prune_below": 0.02}
_DECAY = {
    "training.optimizer.use_averages": False,
    "training.optimizer.learn_rate": {
        "@schedules": "warmup_linear.v1",
        "initial_rate": 0.002,
        "warmup_steps": 50,
        "total_steps": 300,
    },
}
_QUICK_LEVERS: dict[str, dict[str, Any]] = {
    "default": {},
    "decay": _DECAY,
    "detached": {f"{MODEL}.projection.tune_encoder": False},
    "cosine": {f"{MODEL}.projection": {"@misc": "spacy-shact.Projection.v1", "tune_encoder": True}},
}
_HITRANS_PARTS: dict[str, dict[str, Any]] = {
    "whole": {},
    **{f"no-{p}": {f"{MODEL}.{p}": False} for p in ("characters", "attention", "top_down")},
}
_SUBSET = Run("subset-cpu", "genia", CPU, 1000, 200, _PLAIN, "subset")
_SMALL_PAPER = _SMALL_ENCODER | {f"{MODEL}.schedule.warmup_steps": 300}  # one epoch
_ALL_LABELS = Run("conll2003-all-labels", "conll2003", CPU, 600, 400, _QUICK, splits=FINAL)

TABLES = {
    "corpora": [*_OURS.values(), GENIA_HITRANS],
    "peers": _PEERS,
    "peer-rates": [
        _vary(peer, f"rate-{peer.name}-{rate}", {_PEER_RATE: rate}, steps=400)
        for peer in _PEERS
        for rate in (1e-4, 3e-4, 1e-3)
    ],
    "base": [_big(corpus, "base", seed, {}) for seed in range(3) for corpus in _STEPS],
    "large": [_big(corpus, "large", seed, _LARGE) for seed in range(3) for corpus in _STEPS],
    "paper": [
        _SUBSET,
        replace(_SUBSET, name="subset-paper", config=PAPER, settings=_SMALL_PAPER),
    ],
    "levers": [
        _vary(run, f"lever-{run.corpus}-{name}", _PLAIN | settings, steps=steps)
        for run, steps in [(LITBANK, 600), (GENIA, 800)]
        for name, settings in _LEVERS.items()
    ],
    "quick-levers": [
        Run(f"quick-{name}", "litbank", CPU, 300, 400, _QUICK | settings)
        for name, settings in _QUICK_LEVERS.items()
    ],
    "hitrans-parts": [
        Run(f"hitrans-{name}", "genia", HITRANS, 400, 800, _SHALLOW | _PLAIN | settings, "subset")
        for name, settings in _HITRANS_PARTS.items()
    ],
    "partial-labels": [
        _ALL_LABELS,
        *(
            replace(_ALL_LABELS, name=f"conll2003-{split}", train_split=split)
            for split in ("halves", "halves-undeclared")
        ),
    ],
    "whole-documents": [
        Run(f"litbank-{name}", "litbank", CPU, 130, 2100, _QUICK | {_PART_LENGTH: length})
        for name, length in [("whole-documents", 0), ("sentences", 1)]
    ],
}

# For the speed benchmark. These two do the same work however well they are trained.
BRIEF_SPANCAT = Run("genia-spancat-brief", "genia", SPANCAT, 60, 400, train_split="subset")
BRIEF_PER_CANDIDATE = Run(
    "genia-per-candidate-brief",
    "genia",
    PAPER,
    1,
    20,
    _SMALL_ENCODER | {f"{MODEL}.schedule.warmup_steps": 0},
    train_split="subset",
)

"""Which runs make up each table."""

from dataclasses import replace
from typing import Any

from .runs import Run

CPU, HITRANS, SPANCAT = "configs/cpu.cfg", "configs/hitrans.cfg", "benchmarks/accuracy/spancat.cfg"
MODEL = "components.shact_spans.model"
FINAL = ("dev", "test")

GENIA = Run("genia-cpu", "genia", CPU, 2500, 400, splits=FINAL)
# About one epoch. The speed and scale benchmarks time these models.
GENIA_EPOCH = Run("genia-epoch", "genia", CPU, 1150, 400, splits=FINAL)
GENIA_HITRANS = Run("genia-hitrans", "genia", HITRANS, 1150, 400, splits=FINAL)
CONLL2003 = Run("conll2003-cpu", "conll2003", CPU, 600, 400, splits=FINAL)

# The n-gram sizes that cover 99% of each dev set's gold.
_LONGEST = {"genia": 9, "litbank": 22, "conll2003": 4}
_NER = {
    "nlp.pipeline": ["transformer", "ner", "doc_cleaner"],
    "components.ner": {
        "factory": "ner",
        "model": {
            "@architectures": "spacy.TransitionBasedParser.v2",
            "state_type": "ner",
            "extra_state_tokens": False,
            "hidden_width": 64,
            "maxout_pieces": 2,
            "use_upper": False,
            "tok2vec": {
                "@architectures": "spacy-transformers.TransformerListener.v1",
                "pooling": {"@layers": "reduce_mean.v1"},
            },
        },
    },
}


def _peer(name: str, ours: Run, rate: float, settings: dict[str, Any] | None = None) -> Run:
    """A stock pipeline with the same data and the same number of updates as one of our runs."""
    stock = {
        "components.spancat.suggester.max_size": _LONGEST[ours.corpus],
        "training.optimizer.learn_rate.initial_rate": rate,
    }
    return replace(ours, name=name, config=SPANCAT, settings=stock | (settings or {}))


_DECAY = {
    "training.optimizer.use_averages": False,
    "training.optimizer.learn_rate": {
        "@schedules": "warmup_linear.v1",
        "initial_rate": 0.002,
        "warmup_steps": 50,
        "total_steps": 300,
    },
}
_LEVERS = {
    "default": {},
    "decay": _DECAY,
    "decay-pooled": {**_DECAY, f"{MODEL}.classifier": {"@misc": "spacy-shact.Pooled.v1"}},
    "decay-cosine": {**_DECAY, f"{MODEL}.projection": {"@misc": "spacy-shact.Projection.v1"}},
}
_HITRANS_PARTS = {
    "whole": {},
    **{
        f"no-{part}": {f"{MODEL}.{part}": False} for part in ("characters", "attention", "top_down")
    },
}

_SCREEN = Run("lever-default", "litbank", CPU, 300, 400)
_RATES = (0.0001, 0.0003, 0.001)

TABLES = {
    "spancat-rates": [_peer(f"litbank-spancat-{rate}", _SCREEN, rate) for rate in _RATES],
    "corpora": [GENIA, GENIA_EPOCH, GENIA_HITRANS, CONLL2003],
    "levers": [replace(_SCREEN, name=f"lever-{n}", settings=s) for n, s in _LEVERS.items()],
    "hitrans-parts": [
        Run(f"hitrans-{name}", "genia", HITRANS, 150, 200, settings, train_split="subset")
        for name, settings in _HITRANS_PARTS.items()
    ],
    "partial-labels": [
        CONLL2003,
        *(
            Run(f"conll2003-{split}", "conll2003", CPU, 600, 400, train_split=split, splits=FINAL)
            for split in ("halves", "halves-undeclared")
        ),
    ],
    "whole-documents": [
        Run(f"litbank-{name}", "litbank", CPU, 130, 2100, {"corpora.train.max_length": length})
        for name, length in [("whole-documents", 0), ("sentences", 1)]
    ],
}

# For the speed benchmark. Its time does not depend on how well it is trained.
BRIEF_PER_CANDIDATE = Run(
    "genia-per-candidate-brief",
    "genia",
    "configs/paper.cfg",
    1,
    20,
    {
        f"{MODEL}.encoder.name": "sentence-transformers/all-MiniLM-L6-v2",
        f"{MODEL}.schedule.warmup_steps": 0,
    },
    train_split="subset",
)

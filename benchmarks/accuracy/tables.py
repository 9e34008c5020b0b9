"""Which runs make up each table."""

from dataclasses import replace

from .runs import Run

CPU, HITRANS, SPANCAT = "configs/cpu.cfg", "configs/hitrans.cfg", "benchmarks/accuracy/spancat.cfg"
MODEL = "components.shact_spans.model"
_PART_LENGTH = "corpora.train.max_length"
_SHALLOW = {f"{MODEL}.depth": 8}  # faster to train than 16, and GENIA's spans are short
FINAL = ("dev", "test")

GENIA = Run("genia-cpu", "genia", CPU, 2500, 400, splits=FINAL)
# About one epoch. The speed and scale benchmarks time these models.
GENIA_EPOCH = Run("genia-epoch", "genia", CPU, 1150, 400, splits=FINAL)
GENIA_HITRANS = Run("genia-hitrans", "genia", HITRANS, 1150, 400, _SHALLOW, splits=FINAL)
CONLL2003 = Run("conll2003-cpu", "conll2003", CPU, 600, 400, splits=FINAL)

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
_DOCUMENTS = Run("litbank-whole-documents", "litbank", CPU, 130, 2100, {_PART_LENGTH: 0})
LITBANK_SENTENCES = replace(_DOCUMENTS, name="litbank-sentences", settings={_PART_LENGTH: 1})

TABLES = {
    "corpora": [GENIA, GENIA_EPOCH, GENIA_HITRANS, CONLL2003],
    "levers": [replace(_SCREEN, name=f"lever-{n}", settings=s) for n, s in _LEVERS.items()],
    "hitrans-parts": [
        Run(
            f"hitrans-{name}", "genia", HITRANS, 150, 200, _SHALLOW | settings, train_split="subset"
        )
        for name, settings in _HITRANS_PARTS.items()
    ],
    "partial-labels": [
        CONLL2003,
        *(
            Run(f"conll2003-{split}", "conll2003", CPU, 600, 400, train_split=split, splits=FINAL)
            for split in ("halves", "halves-undeclared")
        ),
    ],
    "whole-documents": [_DOCUMENTS, LITBANK_SENTENCES],
}

# For the speed benchmark. These two's time does not depend on how well they are trained.
BRIEF_SPANCAT = Run("genia-spancat-brief", "genia", SPANCAT, 60, 400, train_split="subset")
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

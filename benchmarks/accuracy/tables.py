"""Which runs make up each table."""

from .runs import Run

CPU = "configs/cpu.cfg"
MODEL = "components.shact_spans.model"
FINAL = ("dev", "test")

# Each half of the training documents is labelled for two of the four types.
PARTIAL = [
    Run(f"conll2003-{name}", "conll2003", CPU, 600, 400, train_split=split, splits=FINAL)
    for name, split in [
        ("cpu", "train"),
        ("halves", "halves"),
        ("halves-undeclared", "halves-undeclared"),
    ]
]

HITRANS = Run("genia-hitrans", "genia", "configs/hitrans.cfg", 1150, 400, splits=FINAL)
WHOLE = [
    Run(f"litbank-{name}", "litbank", CPU, 130, 2100, {"corpora.train.max_length": length})
    for name, length in [("whole-documents", 0), ("sentences", 1)]
]
ALL_RUNS = {run.name: run for run in [*PARTIAL, HITRANS, *WHOLE]}

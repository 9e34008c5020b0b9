"""Discontinuous mentions on Chia: what each design can reach, and what ours scores and costs.

    python -m benchmarks.discontinuous reach DATA
    python -m benchmarks.discontinuous train DATA with|without
    python -m benchmarks.discontinuous score DATA dev|test
    python -m benchmarks.discontinuous time DATA

DATA is the folder of train.spacy, dev.spacy and test.spacy that the `chia` workflow writes.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import typer

import spacy_shact
from spacy_shact.spans.discontinuous import Cuts, is_within_reach, pairs
from spacy_shact.spans.gold import gold_of
from spacy_shact.text.words import Words

from .ablation import KINDS, Ablation
from .meters import keep

app = typer.Typer(add_completion=False)


def _ablation(data: Path) -> Ablation:
    return Ablation("discontinuous", "chia-fragments", data, ["shact_fragments"])


def _fit_one_tree(extents: Iterable[Cuts], others: set[Cuts]) -> bool:
    return not any(a < c < b < d or c < a < d < b for a, b in extents for c, d in others)


@app.command()
def reach(data: Path) -> None:
    """Count the training mentions that each design could return, if it made no mistake.

    A design that needs tree nodes reaches a mention if they cross no continuous gold span.
    """
    counts: Counter[str] = Counter()
    for doc in _ablation(data).docs("train"):
        words, gold = Words.of(doc), gold_of(doc, "shact", "spans")
        assert gold is not None
        mentions = gold.in_words(words).mentions
        spans = {mention.cuts for mention in mentions if mention.is_continuous}
        for cuts in (mention.cuts for mention in mentions if not mention.is_continuous):
            whole_and_holes = [(cuts[0], cuts[-1]), *pairs(cuts[1:-1])]
            counts["discontinuous mentions"] += 1
            counts["a node less nodes inside it"] += _fit_one_tree(whole_and_holes, spans)
            counts["fragments as nodes, linked"] += _fit_one_tree(pairs(cuts), spans)
            counts["trails from cut to cut"] += is_within_reach(cuts, [0, len(words)])
    keep("discontinuous", "reach", dict(counts))


@app.command()
def train(data: Path, kind: str) -> None:
    _ablation(data).train(kind)


@app.command()
def score(data: Path, split: str) -> None:
    ablation = _ablation(data)
    for kind in KINDS:
        scores = spacy_shact.evaluate(ablation.load(kind), data / f"{split}.spacy").scores
        names = [part + measure for part in ("", "gaps_", "all_") for measure in "prf"]
        figures = {
            **ablation.training(kind),
            **{name: scores[f"spans_shact_{name}"] for name in names},
            "gold_with_gaps": scores["gaps"]["gold"],
            "causes": scores["gaps"]["causes"],
        }
        keep("discontinuous", f"{split}-{kind}", figures)


@app.command("time")
def time_pipe(data: Path) -> None:
    ablation = _ablation(data)
    ablation.time_pipe({kind: ablation.load(kind) for kind in KINDS}, "time")


if __name__ == "__main__":
    app()

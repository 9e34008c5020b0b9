"""Mentions with gaps on Chia: what each design can reach, and what ours scores and costs.

    python -m benchmarks.gaps reach DATA
    python -m benchmarks.gaps train DATA with|without [--steps N]
    python -m benchmarks.gaps score DATA dev|test
    python -m benchmarks.gaps time DATA

DATA is the folder of train.spacy, dev.spacy and test.spacy that the `chia` workflow writes.
"""

import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import spacy
import srsly
import typer
from spacy.cli.train import train as spacy_train
from spacy.tokens import Doc, DocBin

from spacy_shact.cli.init import init
from spacy_shact.evaluation.analyzed_doc import Case
from spacy_shact.evaluation.metrics import analyse
from spacy_shact.spans.discontinuous import is_within_reach, pairs
from spacy_shact.spans.gold import read_gold
from spacy_shact.text.words import Words
from spacy_shact.training.corpus import Corpus

from .meters import keep
from .places import WORK

KINDS = ("with", "without")
Extent = tuple[int, int]
app = typer.Typer(add_completion=False)


def _folder(kind: str) -> Path:
    return WORK / "models" / f"chia-{kind}-gaps"


def _docs(path: Path) -> list[Doc]:
    return list(DocBin().from_disk(path).get_docs(spacy.blank("en").vocab))


def _fit_one_tree(extents: Iterable[Extent], others: set[Extent]) -> bool:
    return not any(a < c < b < d or c < a < d < b for a, b in extents for c, d in others)


@app.command()
def reach(data: Path) -> None:
    """Count the training mentions that each design could return, if it made no mistake.

    A design that needs tree nodes reaches a mention if they cross no continuous gold span.
    """
    counts: Counter[str] = Counter()
    for doc in _docs(data / "train.spacy"):
        words = Words.of(doc)
        gold = read_gold(spacy.training.Example(doc, doc), words, "shact", "spans")
        assert gold is not None
        spans = {span[:2] for span in gold.spans}
        counts["mentions with gaps"] += len(gold.gapped)
        for cuts, _ in gold.gapped:
            whole_and_gaps = [(cuts[0], cuts[-1]), *pairs(cuts[1:-1])]
            counts["a node less nodes inside it"] += _fit_one_tree(whole_and_gaps, spans)
            counts["fragments as nodes, linked"] += _fit_one_tree(pairs(cuts), spans)
            counts["trails from cut to cut"] += is_within_reach(cuts, [0, len(words)])
    keep("gaps", "reach", dict(counts))


@app.command()
def train(data: Path, kind: str, steps: int = 0) -> None:
    """Train what `init --train` writes. Both kinds use the recipe of the corpus with gaps."""
    folder = _folder(kind)
    folder.mkdir(parents=True, exist_ok=True)
    paths = {f"paths.{split}": str(data / f"{split}.spacy") for split in ("train", "dev")}
    config = folder / "config.cfg"
    init("cpu", config, force=True, train=data / "train.spacy", dev=data / "dev.spacy")
    if kind == "without":
        docs = _docs(data / "train.spacy")
        for doc in docs:
            del doc.spans["shact_fragments"]
        paths["paths.train"] = str(folder / "train.spacy")
        DocBin(docs=docs).to_disk(paths["paths.train"])
    started = time.process_time()
    spacy_train(config, folder, overrides=paths | ({"training.max_steps": steps} if steps else {}))
    srsly.write_json(
        folder / "training.json", {"cpu_seconds": round(time.process_time() - started)}
    )


@app.command()
def score(data: Path, split: str) -> None:
    for kind in KINDS:
        nlp = spacy.load(_folder(kind) / "model-best")
        examples = list(Corpus(data / f"{split}.spacy")(nlp))
        cases = []
        for example, doc in zip(examples, nlp.pipe(e.predicted for e in examples), strict=True):
            cases.append(case := Case.of(doc, "shact"))
            gold = read_gold(example, case.words, "shact", "spans")
            assert gold is not None
            case.compare(gold)
        scores = nlp.get_pipe("shact_spans").score(examples)  # type: ignore[attr-defined]
        gaps = analyse(cases)["gaps"]
        figures = {
            **srsly.read_json(_folder(kind) / "training.json"),  # type: ignore[dict-item]
            "max_steps": nlp.config["training"]["max_steps"],
            **{
                part + measure: scores[f"spans_shact_{part}{measure}"]
                for part in ("", "gaps_", "all_")
                for measure in "prf"
            },
            "gold_with_gaps": gaps["gold"],
            "causes": gaps["causes"],
        }
        keep("gaps", f"{split}-{kind}", figures)


@app.command("time")
def time_pipe(data: Path, rounds: int = 3) -> None:
    """CPU seconds of `nlp.pipe` over the dev texts: the least of several rounds, taken in turn."""
    texts = [doc.text for doc in _docs(data / "dev.spacy")]
    pipelines = {kind: spacy.load(_folder(kind) / "model-best") for kind in KINDS}
    seconds: dict[str, list[float]] = {kind: [] for kind in KINDS}
    for _ in range(rounds):
        for kind, nlp in pipelines.items():
            started = time.process_time()
            list(nlp.pipe(texts))
            seconds[kind].append(time.process_time() - started)
    least = {kind: round(min(times), 2) for kind, times in seconds.items()}
    keep("gaps", "time", {**least, "ratio": round(least["with"] / least["without"], 3)})


if __name__ == "__main__":
    app()

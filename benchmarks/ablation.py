"""Two models of one corpus: with a kind of annotation, and without it.

DATA is a folder with train.spacy, dev.spacy and test.spacy, as `convert` writes them.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.language import Language
from spacy.tokens import Doc, DocBin

import spacy_shact

from .meters import keep
from .places import WORK

KINDS = ("with", "without")


@dataclass
class Ablation:
    benchmark: str
    name: str
    data: Path
    groups: Sequence[str]  # the span groups that hold that kind

    def docs(self, split: str) -> list[Doc]:
        docbin = DocBin().from_disk(self.data / f"{split}.spacy")
        return list(docbin.get_docs(spacy.blank("en").vocab))

    def folder(self, kind: str) -> Path:
        return WORK / "models" / f"{self.name}-{kind}"

    def load(self, kind: str) -> Language:
        return spacy.load(self.folder(kind) / "model-best")

    def train(self, kind: str, **options: Any) -> None:
        """What `init --train` writes, on the corpus's own split."""
        docs = self.docs("train")
        for doc in docs if kind == "without" else []:
            for key in self.groups:
                doc.spans.pop(key, None)
        started = time.process_time()
        nlp = spacy_shact.train(
            docs,
            self.data / "dev.spacy",
            output=self.folder(kind),
            overrides={"corpora.train.held_out": None},
            **options,
        )
        figures = {
            "cpu_seconds": round(time.process_time() - started),
            "max_steps": nlp.config["training"]["max_steps"],
            "encoder": nlp.config["components"]["shact_spans"]["model"]["encoder"],
        }
        srsly.write_json(self.folder(kind) / "training.json", figures)

    def training(self, kind: str) -> dict[str, Any]:
        return srsly.read_json(self.folder(kind) / "training.json")  # type: ignore[return-value]

    def time_pipe(self, pipelines: dict[str, Language], result: str, rounds: int = 3) -> None:
        """CPU seconds of `nlp.pipe` on dev texts: the least of several rounds, taken in turn."""
        texts = [doc.text for doc in self.docs("dev")]
        seconds: dict[str, list[float]] = {kind: [] for kind in KINDS}
        for _ in range(rounds):
            for kind in KINDS:
                started = time.process_time()
                list(pipelines[kind].pipe(texts))
                seconds[kind].append(time.process_time() - started)
        least = {kind: round(min(times), 2) for kind, times in seconds.items()}
        keep(self.benchmark, result, {**least, "ratio": round(least["with"] / least["without"], 3)})

"""Rounds of choosing, annotating and training, through the code of the commands."""

import random
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.cli.train import train
from spacy.tokens import Doc

from spacy_shact.active_learning.suggest import suggest
from spacy_shact.autoconfig.init import InitOptions, init
from spacy_shact.training.corpus import Corpus

from .sentences import n_words, read_sentences, save, up_to

_SHORT_SENTENCE = 5  # words; to ask `suggest` for enough texts to fill a round


@dataclass(frozen=True)
class Protocol:
    first_sentences: int
    words: int  # annotated in the end by the random choice, the first sentences included
    suggest_shares: list[float]  # of those words, annotated by the end of each round
    random_shares: list[float]
    pool_words: int  # 0 for all
    dev_words: int
    steps: int  # 0 for the recipe that `init --train` writes
    batch_words: int  # with steps


class Simulation:
    """Both choices start from the same sentences. Each model is trained afresh."""

    def __init__(self, data: Path, protocol: Protocol, seed: int, folder: Path) -> None:
        self.protocol, self.seed, self.folder = protocol, seed, folder
        folder.mkdir(parents=True, exist_ok=True)
        vocab = spacy.blank("en").vocab
        sentences, dev = (read_sentences(data / f"{s}.spacy", vocab) for s in ("train", "dev"))
        random.Random(seed).shuffle(sentences)
        random.Random(0).shuffle(dev)
        # Without duplicates for both choices, so that dropping them earns `suggest` nothing.
        sentences = list({doc.text.lower(): doc for doc in sentences}.values())
        self.first, rest = (
            sentences[: protocol.first_sentences],
            sentences[protocol.first_sentences :],
        )
        self.pool = up_to(rest, protocol.pool_words or n_words(rest))
        self.dev = save(up_to(dev, protocol.dev_words or n_words(dev)), folder / "dev.spacy")

    def points(self) -> Iterator[dict[str, Any]]:
        yield self._trained("start", 0, self.first)
        for share in self.protocol.random_shares:
            most_words = round(share * self.protocol.words)
            yield self._trained("random", share, up_to([*self.first, *self.pool], most_words))
        annotated, last = self.first, self._run("start", 0)
        for share in self.protocol.suggest_shares:
            run = self._run("suggest", share)
            n_more = round(share * self.protocol.words) - n_words(annotated)
            annotated = [*annotated, *self._suggested(last, run, n_more)]
            yield self._trained("suggest", share, annotated)
            last = run

    def _run(self, choice: str, share: float) -> Path:
        (run := self.folder / f"{choice}-{share}").mkdir(exist_ok=True)
        return run

    def _suggested(self, last: Path, run: Path, most_words: int) -> list[Doc]:
        if not (chosen := run / "chosen.jsonl").exists():
            nlp, n_texts = spacy.load(last / "model-last"), most_words // _SHORT_SENTENCE
            bare = (
                Doc(nlp.vocab, [t.text for t in doc], [bool(t.whitespace_) for t in doc])
                for doc in self.pool
            )
            suggest(nlp, bare, n_texts, exclude=last / "train.spacy", output=chosen)
        rows: Any = srsly.read_jsonl(chosen)
        return up_to((self.pool[row["id"]] for row in rows), most_words)

    def _trained(self, choice: str, share: float, annotated: list[Doc]) -> dict[str, Any]:
        """A finished run is kept."""
        run = self._run(choice, share)
        if not (run / "point.json").exists():
            started = time.process_time()
            point = {
                "seed": self.seed,
                "choice": choice,
                "share": share,
                "sentences": len(annotated),
                "words": n_words(annotated),
                "spans": sum(len(doc.spans["shact"]) for doc in annotated),
                "f": round(100 * self._train_and_score(run, annotated), 2),
                "cpu_seconds": round(time.process_time() - started),
            }
            srsly.write_json(run / "point.json", point)
        return srsly.read_json(run / "point.json")  # type: ignore[return-value]

    def _train_and_score(self, run: Path, annotated: list[Doc]) -> float:
        data = save(annotated, run / "train.spacy")
        # The last model is the one scored, so no choice is made on a dev set, and none is held out.
        check = save(annotated[:1], run / "check.spacy")
        options = InitOptions() if self.protocol.steps else InitOptions(train=data, dev=check)
        init(options, run / "config.cfg", force=True, timed=False)
        settings: dict[str, Any] = {
            "system.seed": self.seed,
            "paths.train": str(data),
            "paths.dev": str(check),
            "corpora.train.held_out": None,
            "corpora.train.gold_tokens": True,
        }
        if steps := self.protocol.steps:
            settings |= {"training.max_steps": steps, "training.eval_frequency": steps}
            settings["training.batcher.size"] = self.protocol.batch_words
        train(run / "config.cfg", run, overrides=settings)
        shutil.rmtree(run / "model-best")
        nlp = spacy.load(run / "model-last")
        return nlp.evaluate(list(Corpus(self.dev, gold_tokens=True)(nlp)))["spans_shact_f"]

"""Training one recipe through `spacy train`'s own loop, and scoring it."""

import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.cli.train import train
from thinc.api import Config

from ..meters import machine
from ..places import RESULTS, ROOT, WORK, data_file, model_folder
from .measures import measure


@dataclass(frozen=True)
class Run:
    name: str
    corpus: str
    config: str  # relative to the root of the checkout
    steps: int
    batch_words: int
    # Dotted config keys. A dict replaces a whole block.
    settings: dict[str, Any] = field(default_factory=dict)
    train_split: str = "train"
    splits: tuple[str, ...] = ("dev",)  # only final recipes name "test"


def result_of(run: Run, gpu_id: int = -1) -> dict[str, Any]:
    """Train and score, unless the result or the model is there from an earlier call."""
    path = RESULTS / "accuracy" / f"{run.name}.json"
    if path.exists():
        return srsly.read_json(path)  # type: ignore[return-value]
    nlp = spacy.load(trained(run, gpu_id))
    scores = {split: measure(nlp, data_file(run.corpus, split)) for split in run.splits}
    result = {**asdict(run), "training": srsly.read_json(_log_of(run)), **scores}
    path.parent.mkdir(parents=True, exist_ok=True)
    srsly.write_json(path, result)
    return result


def trained(run: Run, gpu_id: int = -1) -> Path:
    """RETURNS the folder of the run's pipeline, after training it if need be."""
    if not _log_of(run).exists():
        srsly.write_json(_log_of(run), _train(run, gpu_id))
    return model_folder(run.name)


def _log_of(run: Run) -> Path:
    return model_folder(run.name).parent / "training.json"


def _train(run: Run, gpu_id: int) -> dict[str, Any]:
    config = Config().from_disk(ROOT / run.config, interpolate=False)
    settings = {
        "paths.train": str(data_file(run.corpus, run.train_split)),
        "paths.dev": str(data_file(run.corpus, "dev")),
        "corpora.train.gold_tokens": True,
        "corpora.train.gold_sentences": True,
        # The last checkpoint is the one scored, so evaluation in training is only a check.
        "corpora.dev.limit": 1,
        "training.max_steps": run.steps,
        "training.eval_frequency": run.steps,
        "training.batcher.size": run.batch_words,
        **run.settings,
    }
    for key, value in settings.items():
        section, _, name = key.rpartition(".")
        spacy.util.dot_to_object(config, section)[name] = value
    folder = WORK / "models" / run.name
    folder.mkdir(parents=True, exist_ok=True)
    config.to_disk(folder / "config.cfg", interpolate=False)
    started = time.process_time()
    train(folder / "config.cfg", folder, use_gpu=gpu_id)
    return {
        "seed": config["system"]["seed"],
        "cpu_seconds": round(time.process_time() - started),
        **machine(),
    }

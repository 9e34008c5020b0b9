"""Training one recipe as a user would, with `spacy_shact.train`, and scoring it."""

import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.cli.train import train as spacy_train
from thinc.api import Config

from spacy_shact import train
from spacy_shact.training.checkpoint import FILE_NAME

from ..meters import machine, peak_mib
from ..places import RESULTS, ROOT, WORK, data_file
from .data import prepare
from .measures import measure


@dataclass(frozen=True)
class Run:
    name: str
    corpus: str
    preset: Any = "cpu"  # or a peer's config, relative to the root of the checkout
    encoder: str | None = None
    optimize: Any = "efficiency"
    seed: int = 0
    train_split: str = "train"
    dev_split: str = "dev"
    splits: tuple[str, ...] = ("dev",)  # to score; only final recipes name "test"
    settings: dict[str, Any] = field(default_factory=dict)  # as on `spacy train`'s command line
    teacher: "Run | None" = None  # for --teacher, on the corpus's "raw" split


def result_of(run: Run, corpora: Path | None, gpu_id: int = -1) -> dict[str, Any]:
    """Train and score, unless the result or the model is there from an earlier call."""
    path = RESULTS / "accuracy" / f"{run.name}.json"
    if path.exists():
        return srsly.read_json(path)  # type: ignore[return-value]
    nlp = spacy.load(trained(run, corpora, gpu_id))
    scores = {split: measure(nlp, data_file(run.corpus, split)) for split in run.splits}
    result = {**asdict(run), "training": srsly.read_json(_folder(run) / "training.json"), **scores}
    path.parent.mkdir(parents=True, exist_ok=True)
    srsly.write_json(path, result)
    return result


def trained(run: Run, corpora: Path | None = None, gpu_id: int = -1) -> Path:
    """RETURNS the run's pipeline, after training it, or resuming that, if need be."""
    prepare(run.corpus, corpora)
    folder = _folder(run)
    if not (folder / "training.json").exists():
        teacher = trained(run.teacher, corpora, gpu_id) if run.teacher else None
        started = time.process_time()
        is_resumed = (folder / FILE_NAME).exists()
        _train(run, teacher, gpu_id)
        settings = Config().from_disk(folder / "model-best" / "config.cfg")["training"]
        costs = {"cpu_seconds": round(time.process_time() - started), "peak_mib": peak_mib()}
        log = {"updates": settings["max_steps"], "batch_words": settings["batcher"]["size"]}
        srsly.write_json(folder / "training.json", log | machine() | ({} if is_resumed else costs))
    return folder / "model-best"


def _folder(run: Run) -> Path:
    return WORK / "models" / run.name


def _train(run: Run, teacher: Path | None, gpu_id: int) -> None:
    data, dev = (data_file(run.corpus, split) for split in (run.train_split, run.dev_split))
    overrides = {
        "system.seed": run.seed,
        "corpora.train.gold_tokens": True,
        "corpora.train.gold_sentences": True,
        **run.settings,
    }
    if run.preset.endswith(".cfg"):
        overrides |= {"paths.train": str(data), "paths.dev": str(dev)}
        spacy_train(ROOT / run.preset, _folder(run), use_gpu=gpu_id, overrides=overrides)
        return
    train(
        data,
        dev,
        output=_folder(run),
        preset=run.preset,
        encoder=run.encoder,
        optimize=run.optimize,
        teacher=teacher,
        raw=data_file(run.corpus, "raw") if teacher else None,
        gpu_id=gpu_id,
        force=True,
        overrides={"corpora.train.held_out": None, **overrides},  # the published splits, whole
    )

"""Training one recipe as a user would, with `spacy_shact.train`, and scoring it."""

import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, get_args

import spacy
import srsly
from spacy.cli.train import train as spacy_train
from thinc.api import Config

from spacy_shact import train
from spacy_shact.quick_msgpack import quick_msgpack
from spacy_shact.training.checkpoint import FILE_NAME
from spacy_shact.training.corpus import read_docs

from ..meters import machine, peak_mib
from ..places import RESULTS, ROOT, WORK, data_file
from .data import LANGUAGES, prepare
from .measures import measure
from .noise import Noise, noisy_records

FINAL = ("dev", "test")  # the splits that a final recipe is scored on


@dataclass(frozen=True)
class Run:
    name: str
    corpus: str
    preset: Any = "cpu"  # or a peer's config, relative to the root of the checkout
    encoder: str | None = None
    optimize: Any = "efficiency"
    seed: int = 0
    train_split: str | None = "train"
    dev_split: str | None = "dev"
    splits: tuple[str, ...] = ("dev",)  # to score; only final recipes name "test"
    settings: dict[str, Any] = field(default_factory=dict)  # as on `spacy train`'s command line
    # For --teacher: a run or an installed pipeline, which reads `raw_split`, or noise in its gold.
    teacher: "Run | str | None" = None
    teacher_labels: str | None = None  # for --labels
    raw_split: str = "raw"


@quick_msgpack()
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
        teacher: Any = run.teacher
        if isinstance(teacher, Run):
            teacher = trained(teacher, corpora, gpu_id)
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


def _train(run: Run, teacher: Any, gpu_id: int) -> None:
    splits = run.train_split, run.dev_split, teacher and run.raw_split
    data, dev, raw = (data_file(run.corpus, split) if split else None for split in splits)
    if raw and teacher in get_args(Noise):
        docs = list(read_docs(raw, spacy.blank("en").vocab))
        teacher, raw = list(noisy_records(docs, teacher, run.seed)), None
    overrides = {
        "system.seed": run.seed,
        "corpora.train.gold_tokens": True,
        "corpora.train.gold_sentences": True,
        **run.settings,
    }
    if run.preset.endswith(".cfg"):
        overrides |= {"paths.train": str(data), "paths.dev": str(dev)}
        overrides["nlp.lang"] = LANGUAGES.get(run.corpus, "en")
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
        raw=raw,
        labels=run.teacher_labels,
        lang=LANGUAGES.get(run.corpus),
        gpu_id=gpu_id,
        force=True,
        overrides={"corpora.train.held_out": None, **overrides},  # the published splits, whole
    )

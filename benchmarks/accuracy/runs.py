"""Training one recipe as a user would, with `init --train` and `spacy train`, and scoring it."""

import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.cli.train import train
from thinc.api import Config

from spacy_shact.cli.init import init
from spacy_shact.cli.resume import resume
from spacy_shact.training.checkpoint import FILE_NAME

from ..meters import machine, peak_mib
from ..places import RESULTS, ROOT, WORK, data_file
from .data import prepare
from .measures import measure


@dataclass(frozen=True)
class Run:
    name: str
    corpus: str
    preset: str = "cpu"  # or a peer's config, relative to the root of the checkout
    encoder: str | None = None
    seed: int = 0
    train_split: str = "train"
    dev_split: str = "dev"
    splits: tuple[str, ...] = ("dev",)  # to score; only final recipes name "test"
    settings: dict[str, Any] = field(default_factory=dict)  # as on `spacy train`'s command line
    base: "Run | None" = None  # for --from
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
    """RETURNS the run's pipeline, after training it, or going on with that, if need be."""
    prepare(run.corpus, corpora)
    folder = _folder(run)
    if not (folder / "training.json").exists():
        if is_resumed := (folder / FILE_NAME).exists():
            resume(folder, gpu_id)
        else:
            config = _write_config(run, corpora, gpu_id)
        started = time.process_time()
        if not is_resumed:
            train(config, folder, use_gpu=gpu_id, overrides=_overrides(run))
        settings = Config().from_disk(folder / "model-best" / "config.cfg")["training"]
        costs = {"cpu_seconds": round(time.process_time() - started), "peak_mib": peak_mib()}
        log = {"updates": settings["max_steps"], "batch_words": settings["batcher"]["size"]}
        srsly.write_json(folder / "training.json", log | machine() | ({} if is_resumed else costs))
    return folder / "model-best"


def _folder(run: Run) -> Path:
    return WORK / "models" / run.name


def _write_config(run: Run, corpora: Path | None, gpu_id: int) -> Path:
    if run.preset.endswith(".cfg"):
        return ROOT / run.preset
    base, teacher = (
        str(trained(r, corpora, gpu_id)) if r else None for r in (run.base, run.teacher)
    )
    init(
        run.preset,
        _folder(run) / "config.cfg",
        encoder=run.encoder,
        force=True,
        train=data_file(run.corpus, run.train_split),
        dev=data_file(run.corpus, run.dev_split),
        from_model=base,
        teacher=teacher,
        raw=data_file(run.corpus, "raw") if teacher else None,
        gpu_id=gpu_id,
    )
    return _folder(run) / "config.cfg"


def _overrides(run: Run) -> dict[str, Any]:
    return {
        "paths.train": str(data_file(run.corpus, run.train_split)),
        "paths.dev": str(data_file(run.corpus, run.dev_split)),
        "system.seed": run.seed,
        "corpora.train.gold_tokens": True,
        "corpora.train.gold_sentences": True,
        **run.settings,
    }

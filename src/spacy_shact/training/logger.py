"""`spacy-shact.Logger.v1`: spaCy's table of scores, with progress and checkpoints.

The logger is the one hook of `spacy train` that runs after every update, and learns where
the output goes.
"""

import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from spacy.language import Language
from spacy.training.loggers import console_logger_v3
from spacy.util import registry
from thinc.api import Optimizer, get_current_ops

from ..errors import check_range
from . import checkpoint
from .callbacks import has_new_labels, learners
from .checkpoint import Place
from .progress import Progress

_SAVING_SHARE = 0.03  # of the run's time, at most


@dataclass
class Logger:
    checkpoint_seconds: float

    def __call__(
        self, nlp: Language, stdout: IO = sys.stdout, stderr: IO = sys.stderr
    ) -> tuple[Callable[[dict[str, Any] | None], None], Callable[[], None]]:
        place = Place(
            config=nlp.config.to_str(interpolate=False),
            directory=str(Path.cwd()),
            corpus=checkpoint.fingerprint(nlp),
            uses_gpu=get_current_ops().device_type == "gpu",
        )
        run = Run(nlp, place, self.checkpoint_seconds, stdout, stderr)
        return run.log_step, run.finalize


@registry.loggers("spacy-shact.Logger.v1")
def build_logger_v1(*, checkpoint_seconds: float = 60) -> Callable:
    check_range("training.logger.checkpoint_seconds", checkpoint_seconds, 0)
    return Logger(checkpoint_seconds)


class Run:
    def __init__(self, nlp: Language, place: Place, seconds: float, stdout: IO, stderr: IO) -> None:
        self.folder: Path | None = None  # known from the first evaluation on
        self._nlp, self._place, self._streams = nlp, place, (stdout, stderr)
        self._settings = nlp.config.interpolate()["training"]
        self._seconds = seconds
        self._due = time.monotonic() + seconds if place.n_steps else 0.0
        self._optimizer: Optimizer | None = None
        self._progress: Progress | None = None
        self._origin: bytes | None = None
        if any(map(has_new_labels, learners(nlp))):
            self._origin = nlp.to_bytes()
        for pipe in learners(nlp):
            pipe.on_update = self._keep_optimizer
        self._log_row, self._close_table = console_logger_v3()(nlp, stdout, stderr)

    def _keep_optimizer(self, optimizer: Optimizer) -> None:
        self._optimizer = optimizer

    def log_step(self, info: dict[str, Any] | None) -> None:
        step = self._place.n_steps  # spaCy counts from 0, up to and with max_steps
        self._place.n_steps += 1
        if self._progress is not None:
            self._progress.advance()
        if info is not None:
            self._place.scores.append(float(info["score"]))
            if "output_path" in info:
                self.folder = Path(info["output_path"]).parent
            with self._progress.paused() if self._progress else nullcontext():
                self._log_row(info)
            if step == 0 and not info["score"]:
                self._say(
                    "These scores are from before any learning, and so 0. The next come in "
                    f"{self._settings['eval_frequency']:,} updates."
                )
        if step != self._settings["max_steps"] or not step:
            self._save_if_due()
        if self._progress is None:
            self._progress = Progress(step, self._settings["max_steps"] or None, *self._streams)

    def _save_if_due(self) -> None:
        if self.folder and self._optimizer and (started := time.monotonic()) >= self._due:
            checkpoint.save(self.folder, self._nlp, self._optimizer, self._place, self._origin)
            ended = time.monotonic()
            pause = max(self._seconds, (ended - started) / _SAVING_SHARE) if self._seconds else 0
            self._due = ended + pause

    def _say(self, line: str) -> None:
        print(line, file=self._streams[0], flush=True)

    def finalize(self) -> None:
        """spaCy calls this in a `finally` block, so an exception shows that the run broke off."""
        if self._progress is not None:
            self._progress.close()
        self._close_table()
        for pipe in learners(self._nlp):
            pipe.on_update = None
        if self.folder is None or not (self.folder / checkpoint.FILE_NAME).exists():
            return
        if sys.exc_info()[0] is None:
            checkpoint.remove_drafts(self.folder)
            (self.folder / checkpoint.FILE_NAME).unlink()
        else:
            self._say(f"To go on: python -m spacy shact resume {self.folder}")

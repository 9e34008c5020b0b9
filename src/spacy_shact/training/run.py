"""What we add to spaCy's training loop: `model-best` is a trained model, and nothing is lost.

Left alone, the loop may keep the model from before training as the best, lets any dev set
choose, and never scores the updates that follow its last evaluation.
"""

import logging
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from filelock import FileLock, Timeout
from safetensors import SafetensorError
from spacy.language import Language
from spacy.training import Example, loop
from spacy.util import registry
from thinc.api import Optimizer

from ..atomic import discard, discard_drafts, replacing_folder
from ..errors import ShactError, one_line
from ..pipeline.component import ShactSpans
from ..spans.gold import count_labels
from . import checkpoint
from .callbacks import examples_of, learners
from .checkpoint import RunState
from .quoting import spacy_command

Info = dict[str, Any]  # what spaCy's loop says of an update

MODELS = (loop.DIR_MODEL_BEST, loop.DIR_MODEL_LAST)
_LOCK_NAME = ".lock"
_SAVING_SHARE = 0.03  # of the run's time, at most
_FIRST_CHECKPOINT_SECONDS = 10  # a run that is stopped sooner can simply be started again
# With fewer dev mentions, chance can prefer an early model to the last: 20 sentences of LitBank
# chose one 2.7 points worse. Dev must also have each label as often as 100 training mentions do.
FEWEST_TO_CHOOSE, _LABEL_SAMPLE = 300, 100
_NEVER_BEST = -1e9

logger = logging.getLogger("spacy")
_RUNS: WeakValueDictionary[int, "Run"] = WeakValueDictionary()  # by the id of the pipeline


def is_free(folder: Path) -> bool:
    """Whether a run could write there, and replace nothing."""
    taken = (folder / name for name in (*MODELS, checkpoint.FILE_NAME, _LOCK_NAME))
    return not folder.is_file() and not any(path.exists() for path in taken)


def check_run_folder(folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse a new run that would delete what it reads, or another run's work."""
    for path in inputs:
        if any(path.resolve().is_relative_to((folder / name).resolve()) for name in MODELS):
            raise ShactError(
                f"This run learns from '{path}', and would delete it, as training first deletes "
                f"the models in its output folder '{folder}'. Name another output folder."
            )
    if (folder / _LOCK_NAME).exists():
        _lock(folder).release()
    if (folder / checkpoint.FILE_NAME).exists():
        raise ShactError(
            f"'{folder}' holds a run that did not finish. Resume it with "
            f"`{spacy_command('shact', 'resume', folder)}`. To start anew, name another output "
            f"folder, or delete '{folder / checkpoint.FILE_NAME}'."
        )


def _lock(folder: Path) -> FileLock:
    lock = FileLock(folder / _LOCK_NAME, timeout=0, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise ShactError(
            f"Another run is writing to '{folder}'. Let it finish, or name another folder."
        ) from None
    return lock


class Run:
    """It holds its output folder, if it has one, until `finish`."""

    def __init__(self, nlp: Language, folder: Path | None, state: RunState) -> None:
        self.state, self._nlp, self._folder = state, nlp, folder
        self._lock = _lock(folder) if folder else None
        self._config = nlp.config.interpolate()
        self._handled_error = sys.exception()
        self._dev_chooses = all(map(self._dev_can_judge, learners(nlp)))
        self._origin = nlp.to_bytes() if any(p.is_rehearsing for p in learners(nlp)) else None
        self._saved_at: float | None = None
        self._saving_seconds = 0.0
        self._started = time.monotonic()
        _RUNS[id(nlp)] = self

    @staticmethod
    def of(nlp: Language) -> "Run | None":
        return _RUNS.get(id(nlp))

    def _dev_can_judge(self, pipe: ShactSpans) -> bool:
        def count(examples: Iterable[Example]) -> Counter[str]:
            return count_labels(examples, pipe.spans_key, pipe.gold_source)

        dev = count(examples_of(self._nlp, "dev_corpus"))
        if dev.total() < FEWEST_TO_CHOOSE or not dev.keys() >= set(pipe.labels):
            return False
        train = count(examples_of(self._nlp, "train_corpus", is_sample=True))
        return all(dev[label] >= _LABEL_SAMPLE * n / train.total() for label, n in train.items())

    def after_update(self, info: Info, optimizer: Optimizer) -> None:
        step, results = info["step"], info["checkpoints"]  # the list that the loop chooses from
        if step < self.state.n_steps:
            return
        if info["score"] is not None and not (step and self._dev_chooses):
            results[-1] = (_NEVER_BEST + step, step)  # rising, or `patience` would run out
        self.state.n_steps, self.state.scores = step + 1, [float(score) for score, _ in results]
        if self._folder is not None:
            if step == 0:
                discard(self._folder / loop.DIR_MODEL_BEST)
            self._checkpoint_if_due(self._folder, optimizer)

    def _checkpoint_if_due(self, folder: Path, optimizer: Optimizer) -> None:
        now, pause = time.monotonic(), self.state.checkpoint_seconds
        if self._saved_at is None:
            due = self._started + min(pause, _FIRST_CHECKPOINT_SECONDS)
        else:
            due = self._saved_at + (pause and max(pause, self._saving_seconds / _SAVING_SHARE))
        if now < due:
            return
        try:
            checkpoint.save(folder, self._nlp, optimizer, self.state, self._origin)
        except (OSError, SafetensorError) as error:
            logger.warning("No checkpoint was written, but training goes on: %s", one_line(error))
        self._saved_at = time.monotonic()
        self._saving_seconds = self._saved_at - now

    def is_interrupted(self) -> bool:
        """spaCy ends a run in a `finally` block, so only an exception shows that it broke off."""
        return sys.exception() is not self._handled_error

    def finish(
        self, info: Info | None, optimizer: Optimizer, log_row: Callable[[Info], None] | None
    ) -> None:
        """info: of the last update."""
        del _RUNS[id(self._nlp)]
        folder, is_complete = self._folder, not self.is_interrupted()
        try:
            if is_complete and info and (info["score"] is None or info["step"] == 0):
                self._score_last(info, optimizer, log_row)
            if folder and is_complete:
                discard_drafts(folder)
                discard(folder / checkpoint.FILE_NAME)
            elif folder and (folder / checkpoint.FILE_NAME).exists():
                logger.warning("To resume: %s", spacy_command("shact", "resume", folder))
        finally:
            if self._lock is not None:
                self._lock.release()
                Path(self._lock.lock_file).unlink(missing_ok=True)

    def _score_last(
        self, info: Info, optimizer: Optimizer, log_row: Callable[[Info], None] | None
    ) -> None:
        weights = self._config["training"]["score_weights"]
        dev = partial(examples_of, setting="dev_corpus")
        evaluate = loop.create_evaluation_callback(self._nlp, dev, weights)
        with self._nlp.use_params(optimizer.averages):
            score, other_scores = evaluate()
        info = {**info, "score": score, "other_scores": other_scores}
        if log_row is not None:
            log_row(info)
        else:
            logger.warning("The last update, %d, has the score %.2f.", info["step"], score)
        self.note_scores(info)
        if all(score >= other for other, step in info["checkpoints"] if step):
            self.save_model(loop.DIR_MODEL_BEST, optimizer)

    def note_scores(self, info: Info) -> None:
        with self._nlp.select_pipes(disable=self._config["training"]["frozen_components"]):
            loop.update_meta(self._config["training"], self._nlp, info)

    def save_model(self, name: str, optimizer: Optimizer) -> None:
        if self._folder is None:
            return
        block = {"callback": self._config["training"]["before_to_disk"]}
        before_to_disk = loop.create_before_to_disk_callback(registry.resolve(block)["callback"])
        with (
            replacing_folder(self._folder / name) as draft,
            self._nlp.use_params(optimizer.averages),
        ):
            before_to_disk(self._nlp).to_disk(draft)

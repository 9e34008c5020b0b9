"""What we add to spaCy's training loop: `model-best` is a trained model, and nothing is lost.

Left alone, the loop may keep the model from before training as the best, lets any dev set
choose, and never scores the updates that follow its last evaluation. Whenever it takes a trained
model for the best, so do we. So we only add to its choices, and leave its scores alone.
"""

import logging
import shutil
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from safetensors import SafetensorError
from spacy.language import Language
from spacy.training import Example, loop
from spacy.util import registry
from thinc.api import Optimizer

from ..atomic import discard, discard_drafts, replacing_folder
from ..errors import one_line
from ..pipeline.component import ShactSpans
from ..spans.gold import count_labels
from . import checkpoint
from .callbacks import examples_of, learners
from .checkpoint import RunState
from .run_folder import MODELS, RunStamp, lock_folder, spacy_command
from .saving import save_pipeline

Info = dict[str, Any]  # what spaCy's loop says of an update

FINISH = "spacy-shact.finish.v1"
_SAVING_SHARE = 0.03  # of the run's time, at most
_FIRST_CHECKPOINT_SECONDS = 10  # a run that is stopped sooner can simply be started again
# With fewer dev mentions, chance can prefer an early model to the last: 20 sentences of LitBank
# chose one 2.7 points worse. Dev must also have each label as often as 100 training mentions do.
FEWEST_TO_CHOOSE, _LABEL_SAMPLE = 300, 100

logger = logging.getLogger("spacy")
_RUNS: WeakValueDictionary[int, "Run"] = WeakValueDictionary()  # by the id of the pipeline


class Run:
    """It holds its output folder, if it has one, until `finish`."""

    optimizer: Optimizer  # the loop's, from the first update on

    def __init__(self, nlp: Language, folder: Path | None, state: RunState) -> None:
        self.state, self._nlp, self._folder = state, nlp, folder
        self._lock = lock_folder(folder) if folder else None
        self._settings = nlp.config.interpolate()["training"]
        self._before_saving = _before_saving(self._settings)
        self._handled_error = sys.exception()
        dev = list(examples_of(nlp, "dev_corpus"))
        # Or `nlp.evaluate` would refuse a long dev text.
        nlp.max_length = max([nlp.max_length, *(len(x.reference.text) for x in dev)])
        self._dev_chooses = all(self._can_judge(dev, pipe) for pipe in learners(nlp))
        groups = [group for x in dev for group in x.reference.spans.values() if len(group)]
        self.is_dev_taught = any("targets" in group.attrs for group in groups)
        self._origin = nlp.to_bytes() if any(p.is_rehearsing for p in learners(nlp)) else None
        self._step = self._saved_step = -1  # of the update that began last; of model-last
        self._is_over = False
        self._checkpoint_due = time.monotonic() + min(
            _FIRST_CHECKPOINT_SECONDS, state.checkpoint_seconds or 0
        )
        _RUNS[id(nlp)] = self

    @staticmethod
    def of(nlp: Language) -> "Run | None":
        return _RUNS.get(id(nlp))

    def _can_judge(self, dev: list[Example], pipe: ShactSpans) -> bool:
        def count(examples: Iterable[Example]) -> Counter[str]:
            return count_labels(examples, pipe.spans_key, pipe.gold_source)

        in_dev = count(dev)
        if in_dev.total() < FEWEST_TO_CHOOSE or not in_dev.keys() >= set(pipe.labels):
            return False
        train = count(examples_of(self._nlp, "train_corpus", is_sample=True))
        return all(in_dev[label] >= _LABEL_SAMPLE * n / train.total() for label, n in train.items())

    def before_update(self, step: int) -> None:
        """All earlier updates are complete by now, with their evaluations."""
        self._step = step
        if step <= self.state.n_steps:  # the first, or one that a resumed run passes over
            return
        self.state.n_steps = step
        if self._folder is None:
            return
        if step == 1:  # what spaCy's loop made of the evaluation before training
            for name in MODELS:
                discard(self._folder / name)
        if self.state.checkpoint_seconds is not None and time.monotonic() >= self._checkpoint_due:
            self._write_checkpoint(self._folder, self.state.checkpoint_seconds)

    def _write_checkpoint(self, folder: Path, pause: float) -> None:
        started = time.monotonic()
        try:
            checkpoint.save(folder, self._nlp, self.optimizer, self.state, self._origin)
        except (OSError, SafetensorError) as error:
            logger.warning("No checkpoint was written, but training goes on: %s", one_line(error))
        now = time.monotonic()
        if pause:
            self._checkpoint_due = now + max(pause, (now - started) / _SAVING_SHARE)

    @property
    def _is_interrupted(self) -> bool:
        """spaCy ends a run in a `finally` block, so only an exception shows that it broke off."""
        return sys.exception() is not self._handled_error

    @property
    def _is_evaluation_step(self) -> bool:
        return self._step % self._settings["eval_frequency"] == 0

    @property
    def has_new_scores(self) -> bool:
        """Whether the loop has evaluated this update, and `save_scored` is still to come."""
        is_new = self._is_evaluation_step and self._saved_step != self._step
        return is_new and not self._is_over and not self._is_interrupted

    def save_scored(self) -> None:
        """After an evaluation, whose scores spaCy has put in the pipeline's meta."""
        scores, weights = self._nlp.meta["performance"], self._settings["score_weights"]
        score = sum(scores[name] * weight for name, weight in weights.items() if weight)
        self.state.scores.append(float(score))
        self._saved_step = self._step
        if self._step > 0:
            self._save_models(is_best=self._is_best(score))

    def _is_best(self, score: float) -> bool:
        of_trained_models = self.state.scores[1:]
        return not self._dev_chooses or all(score >= other for other in of_trained_models)

    def finish(self, info: Info | None, log_row: Callable[[Info], None] | None = None) -> None:
        """info: of the last update. log_row: prints a row of the table of scores."""
        if self._is_over:
            return
        self._is_over = True
        try:
            if self._is_interrupted:
                self._break_off()
            elif info is not None:
                self._complete(info, log_row)
        finally:
            if self._lock is not None:
                self._lock.release()
                Path(self._lock.lock_file).unlink(missing_ok=True)

    def _break_off(self) -> None:
        if self._folder and (self._folder / checkpoint.FILE_NAME).exists():
            logger.warning("To resume: %s", spacy_command("shact", "resume", self._folder))
        if self._step > max(self._saved_step, 0):
            self._save_models(is_best=False)

    def _complete(self, info: Info, log_row: Callable[[Info], None] | None) -> None:
        if not self._is_evaluation_step:
            info = self._evaluate(info)
            if log_row is not None:
                log_row(info)
            else:
                logger.warning(
                    "The last update, %d, has the score %.2f.", self._step, info["score"]
                )
        if not self._is_evaluation_step or self._step == 0:
            self._save_models(is_best=self._is_best(info["score"]))
        if self._folder is not None:
            RunStamp(self._folder).finish()
            discard_drafts(self._folder)
            discard(self._folder / checkpoint.FILE_NAME)

    def _evaluate(self, info: Info) -> Info:
        dev = partial(examples_of, setting="dev_corpus")
        evaluate = loop.create_evaluation_callback(self._nlp, dev, self._settings["score_weights"])
        with self._nlp.use_params(self.optimizer.averages):
            score, other_scores = evaluate()
        info = {**info, "score": score, "other_scores": other_scores}
        self.write_meta(info)
        return info

    def write_meta(self, info: Info) -> None:
        with self._nlp.select_pipes(disable=self._settings["frozen_components"]):
            loop.update_meta(self._settings, self._nlp, info)

    def _save_models(self, *, is_best: bool) -> None:
        if self._folder is None:
            return
        best, last = (self._folder / name for name in MODELS)
        with replacing_folder(last) as draft, self._nlp.use_params(self.optimizer.averages):
            save_pipeline(self._before_saving(self._nlp), draft)
        if is_best:
            with replacing_folder(best) as draft:
                shutil.copytree(last, draft, dirs_exist_ok=True)


def _before_saving(settings: dict[str, Any]) -> Callable[[Language], Language]:
    """RETURNS the config's callback, without ours around it, which leads back to the run."""
    block = settings["before_to_disk"]
    if block and block["@callbacks"] == FINISH:
        block = block.get("then")
    return loop.create_before_to_disk_callback(registry.resolve({"callback": block})["callback"])

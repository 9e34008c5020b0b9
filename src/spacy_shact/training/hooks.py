"""The two callbacks by which `spacy train` drives a `Run`, whatever the logger is.

spaCy tells a callback neither where it saves, nor the optimizer, nor the scores, and it empties
the output folder before it calls any. So this module, and no other, reads those from the frame
of `spacy.training.loop.train`. Outside that function the callbacks do nothing.
"""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from spacy.cli.train import train as train_command
from spacy.language import Language
from spacy.training import loop
from spacy.util import registry

from ..errors import check_range
from .checkpoint import RunState
from .run import Info, Run, check_run_folder


@registry.callbacks("spacy-shact.supervise.v1")
def build_supervise_v1(*, checkpoint_seconds: float = 60) -> Callable:
    """For `training.before_update`."""
    return Supervisor(checkpoint_seconds)


@registry.callbacks("spacy-shact.finish.v1")
def build_finish_v1(*, then: Callable | None = None) -> Callable[[Language], Language]:
    """For `training.before_to_disk`, the one callback that runs after the last update.

    then: what else to do before saving a trained model.
    """

    def finish(nlp: Language) -> Language:
        finish_run(nlp)
        is_first_save = (run := Run.of(nlp)) is not None and not run.state.n_steps
        return then(nlp) if then and not is_first_save else nlp

    return finish


class Supervisor:
    def __init__(self, checkpoint_seconds: float) -> None:
        check_range("checkpoint_seconds", checkpoint_seconds, 0)
        self._run: Run | None = None
        if spacy := _variables(loop.train):
            nlp, folder = spacy["nlp"], spacy["output_path"]
            if (run := Run.of(nlp)) is None:
                if folder is not None:
                    check_run_folder(folder, _inputs(nlp))
                run = Run(nlp, folder, RunState.new(nlp, spacy["use_gpu"], checkpoint_seconds))
            self._run = run

    def __call__(self, nlp: Language, _: dict[str, Any]) -> None:
        if self._run is not None and "info" in (spacy := _variables(loop.train)):
            self._run.after_update(spacy["info"], spacy["optimizer"])


def finish_run(nlp: Language, log_row: Callable[[Info], None] | None = None) -> None:
    """Does nothing while spaCy's loop goes on."""
    run, spacy = Run.of(nlp), _variables(loop.train)
    if run is not None and spacy:
        is_over = inspect.getgeneratorstate(spacy["training_step_iterator"]) == inspect.GEN_CLOSED
        if is_over or run.is_interrupted():
            run.finish(spacy.get("info"), spacy["optimizer"], log_row)


def _inputs(nlp: Language) -> list[Path]:
    """A built pipeline's config no longer says where its components came from."""
    config = _variables(train_command).get("config", nlp.config).interpolate()
    sources = [block.get("source") for block in config["components"].values()]
    return [Path(x) for x in [*sources, *config.get("paths", {}).values()] if isinstance(x, str)]


def _variables(function: Callable) -> dict[str, Any]:
    """RETURNS the local variables of the function's innermost call, if it is running."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_code is not function.__code__:
        frame = frame.f_back
    return dict(frame.f_locals) if frame else {}

"""The two callbacks by which `spacy train` drives a `Run`, whatever the logger is.

The step, the scores and the moments to save reach them through spaCy's interfaces. The rest does
not, so this module, and no other, reads it from the local variables of spaCy's running functions:

nlp, output_path: the loop empties its folder before it calls any callback or logger.
config: a built pipeline no longer says where its components were sourced from.
use_gpu, optimizer: for checkpoints. A component gets the optimizer only if it is not frozen.
info: the losses since the last evaluation, which no logger is told at the end of a run.
"""

import inspect
import logging
from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Any

from spacy.cli.train import train as train_command
from spacy.language import Language
from spacy.training import loop
from spacy.util import registry

from ..errors import check_range
from .checkpoint import RunState
from .run import FINISH, Info, Run
from .run_folder import RunStamp, check_inputs_survive, check_no_checkpoint, check_no_live_run
from .saving import save_pipeline

SPACY_VARIABLES: dict[Callable, set[str]] = {
    loop.train: {"nlp", "output_path", "use_gpu", "optimizer", "info"},
    train_command: {"config"},
}

logger = logging.getLogger("spacy")


@registry.callbacks("spacy-shact.supervise.v1")
def build_supervise_v1(*, checkpoint_seconds: float = 60) -> Callable:
    """For `training.before_update`. spaCy's loop builds it before it deletes any model."""
    check_range("checkpoint_seconds", checkpoint_seconds, 0)
    run = _start_run(checkpoint_seconds)

    def before_update(nlp: Language, arguments: dict[str, Any]) -> None:
        if run is not None:
            if arguments["step"] == 0:
                run.optimizer = _variables(loop.train)["optimizer"]
            run.before_update(arguments["step"])

    return before_update


def _start_run(checkpoint_seconds: float) -> Run | None:
    """RETURNS None outside spaCy's loop: whatever resolves a config builds its callbacks."""
    if not (spacy := _variables(loop.train)):
        return None
    nlp, folder = spacy["nlp"], spacy["output_path"]
    if folder is not None:
        check_inputs_survive(folder, _inputs(nlp))
        check_no_live_run(folder)
        check_no_checkpoint(folder)
    if (nlp.config["training"]["before_to_disk"] or {}).get("@callbacks") != FINISH:
        logger.warning(
            "This run writes no checkpoints, and saves its corpus's words with the pipeline. Set "
            "training.before_to_disk to %s, with any callback of your own as its `then`.",
            FINISH,
        )
        return None
    run = Run(nlp, folder, RunState.new(nlp, spacy["use_gpu"], checkpoint_seconds))
    if folder is not None:
        RunStamp(folder).start()
    return run


@registry.callbacks(FINISH)
def build_finish_v1(*, then: Callable | None = None) -> Callable[[Language], Language]:
    """For `training.before_to_disk`. then: what else to do before saving a trained model.

    spaCy saves the pipeline that this callback returns, after each evaluation and at the end.
    It gets a twin that leaves the saving to us.
    """

    def save(nlp: Language, path: Path) -> None:
        if (run := Run.of(nlp)) is None:
            save_pipeline(then(nlp) if then else nlp, path)
        elif run.has_new_scores:
            run.save_scored()
            path.mkdir(parents=True, exist_ok=True)  # spaCy copies it, even before training
        else:
            run.finish(last_update())

    def before_to_disk(nlp: Language) -> Language:
        twin = copy(nlp)
        twin.to_disk = lambda path: save(nlp, Path(path))  # type: ignore[method-assign,assignment,misc]
        return twin

    return before_to_disk


def last_update() -> Info | None:
    return _variables(loop.train).get("info")


def _inputs(nlp: Language) -> list[Path]:
    config = _variables(train_command).get("config", nlp.config).interpolate()
    sources = [block.get("source") for block in config["components"].values()]
    return [Path(x) for x in [*sources, *config.get("paths", {}).values()] if isinstance(x, str)]


def _variables(function: Callable) -> dict[str, Any]:
    """RETURNS those that are set so far in the function's innermost call, if it is running."""
    code, frame = function.__code__, inspect.currentframe()
    while frame is not None and frame.f_code is not code:
        frame = frame.f_back
    if frame is None:
        return {}
    names = SPACY_VARIABLES[function]
    if missing := names - {*code.co_varnames, *code.co_cellvars}:
        raise RuntimeError(
            f"This spaCy's {function.__module__}.train has no {sorted(missing)}, which "
            "spacy-shact's callbacks read. Upgrade spacy-shact, or use `spacy shact train`."
        )
    return {name: frame.f_locals[name] for name in names if name in frame.f_locals}

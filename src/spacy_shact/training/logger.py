"""`spacy-shact.Logger.v1`: spaCy's table of scores, with the time left."""

import sys
from collections.abc import Callable
from typing import IO

from spacy.language import Language
from spacy.training.loggers import console_logger_v3
from spacy.util import registry
from tqdm import tqdm

from . import hooks
from .progress import progress_bar
from .run import Info, Run


@registry.loggers("spacy-shact.Logger.v1")
def build_logger_v1(*, checkpoint_seconds: float | None = None) -> Callable:
    """checkpoint_seconds: as in `spacy-shact.supervise.v1`, which older saved configs lack."""
    supervise = checkpoint_seconds is not None and hooks.Supervisor(checkpoint_seconds)

    def setup(nlp: Language, stdout: IO = sys.stdout, stderr: IO = sys.stderr) -> tuple:
        settings, run = nlp.config.interpolate()["training"], Run.of(nlp)
        log_row, close_table = console_logger_v3()(nlp, stdout, stderr)
        n_done = run.state.n_steps if run else 0
        bar: tqdm | None = None
        if run and checkpoint_seconds is not None:
            run.state.checkpoint_seconds = checkpoint_seconds

        def log_step(info: Info | None) -> None:
            nonlocal bar
            if info is not None:
                if bar is not None:
                    bar.clear()
                log_row(info)
                if info["step"] == 0 and not info["score"]:
                    print("These scores are from before training, and so 0.", file=stdout)
            if bar is None:  # only now, as the first evaluation and saving would spoil the rate
                bar = progress_bar(n_done, settings["max_steps"] or None, stdout, stderr)
            else:
                bar.update()
            if supervise:
                supervise(nlp, {})

        def finalize() -> None:
            if bar is not None:
                bar.close()
            hooks.finish_run(nlp, log_row)
            close_table()

        return log_step, finalize

    return setup

"""`spacy-shact.Logger.v1`: spaCy's table of scores, with the time left."""

import sys
from collections.abc import Callable
from typing import IO, Any

from spacy.language import Language
from spacy.training.loggers import console_logger_v3
from spacy.util import is_in_jupyter, registry
from tqdm import tqdm

from ..constants import TAUGHT_SCORES


@registry.loggers("spacy-shact.Logger.v1")
def build_logger_v1(*, checkpoint_seconds: float | None = None) -> Callable:
    """checkpoint_seconds: unused. Some saved configs have it, and loading checks their keys."""

    def setup(nlp: Language, stdout: IO = sys.stdout, stderr: IO = sys.stderr) -> tuple:
        # Only now: spaCy imports every installed logger for every pipeline.
        from .hooks import last_update
        from .run import Run

        settings, run = nlp.config.interpolate()["training"], Run.of(nlp)
        if run is not None and run.is_dev_taught:
            print(TAUGHT_SCORES, file=stdout)
        log_row, close_table = console_logger_v3()(nlp, stdout, stderr)
        n_done = run.state.n_steps if run else 0
        bar: tqdm | None = None

        def log_step(info: dict[str, Any] | None) -> None:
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

        def finalize() -> None:
            if bar is not None:
                bar.close()
            if run is not None:
                run.finish(last_update(), log_row)
            close_table()

        return log_step, finalize

    return setup


def duration(seconds: float) -> str:
    """As exact as an estimate can be."""
    if seconds < 55:
        return f"{max(5, 5 * round(seconds / 5))} seconds"
    if seconds < 90 * 60:
        minutes = round(seconds / 60)
        return f"{minutes} minute{'s' * (minutes > 1)}"
    return f"{seconds / 3600:.1f} hours"


def progress_bar(n_done: int, n_total: int | None, stdout: IO, stderr: IO) -> tqdm:
    """A bar in a terminal or a notebook, and plain lines in a log.

    The time left follows the rate of about the last half minute.
    """
    shared = {"initial": n_done, "total": n_total, "unit": "update", "miniters": 1, "leave": False}
    if stderr.isatty() or is_in_jupyter():  # a notebook shows stderr as an error
        file = stderr if stderr.isatty() else stdout
        return tqdm(file=file, mininterval=1, smoothing=0.05, **shared)
    return _Lines(file=stdout, mininterval=30, delay=30, smoothing=0.8, **shared)


class _Lines(tqdm):
    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        is_over = self.total and self.n >= self.total
        if msg is None and not is_over and (rate := self.format_dict["rate"]):
            line = f"Update {self.n:,}"
            if self.total:
                line += f" of {self.total:,}, about {duration((self.total - self.n) / rate)} left"
            print(line, file=self.fp, flush=True)
        return False

    def clear(self, nolock: bool = False) -> None:
        """A line that was printed stays."""

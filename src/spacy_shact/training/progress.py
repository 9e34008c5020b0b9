"""Showing how far a run is: a bar on a terminal, and plain lines anywhere else."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import IO

from tqdm import tqdm

_FIRST_LINE_SECONDS = 10
_LINE_SECONDS = 30


def duration(seconds: float) -> str:
    """As exact as an estimate can be."""
    if seconds < 55:
        return f"{max(5, 5 * round(seconds / 5))} seconds"
    if seconds < 90 * 60:
        minutes = round(seconds / 60)
        return f"{minutes} minute{'s' * (minutes > 1)}"
    return f"{seconds / 3600:.1f} hours"


class Progress:
    """It starts after the first update, whose evaluation and saving would spoil the pace."""

    def __init__(self, n_done: int, n_total: int | None, stdout: IO, stderr: IO) -> None:
        self._n_first = self._n_done = n_done
        self._n_total, self._stdout = n_total, stdout
        self._started = monotonic()
        self._next_line = self._started + _FIRST_LINE_SECONDS
        self._bar = None
        if stderr.isatty():
            self._bar = tqdm(
                initial=n_done, total=n_total, unit="update", file=stderr, smoothing=0, leave=False
            )

    def advance(self) -> None:
        self._n_done += 1
        if self._bar is not None:
            self._bar.update()
        elif (now := monotonic()) >= self._next_line:
            self._next_line = now + _LINE_SECONDS
            line = f"Update {self._n_done:,}"
            if self._n_total and (n_left := self._n_total - self._n_done) > 0:
                pace = (now - self._started) / (self._n_done - self._n_first)
                line += f" of {self._n_total:,}, about {duration(pace * n_left)} left"
            print(line, file=self._stdout, flush=True)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For printing, clear of the bar."""
        if self._bar is not None:
            self._bar.clear()
        yield
        self._stdout.flush()
        if self._bar is not None:
            self._bar.refresh()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

"""Showing how far a run is: a bar in a terminal or a notebook, and plain lines in a log."""

from typing import IO

from spacy.util import is_in_jupyter
from tqdm import tqdm


def duration(seconds: float) -> str:
    """As exact as an estimate can be."""
    if seconds < 55:
        return f"{max(5, 5 * round(seconds / 5))} seconds"
    if seconds < 90 * 60:
        minutes = round(seconds / 60)
        return f"{minutes} minute{'s' * (minutes > 1)}"
    return f"{seconds / 3600:.1f} hours"


def progress_bar(n_done: int, n_total: int | None, stdout: IO, stderr: IO) -> tqdm:
    """The time left follows the rate of about the last half minute."""
    shared = {"initial": n_done, "total": n_total, "unit": "update", "miniters": 1, "leave": False}
    if stderr.isatty() or is_in_jupyter():  # a notebook shows stderr as an error
        file = stderr if stderr.isatty() else stdout
        return tqdm(file=file, mininterval=1, smoothing=0.05, **shared)
    return _Lines(file=stdout, mininterval=30, delay=30, smoothing=0.8, **shared)


class _Lines(tqdm):
    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg is None and (rate := self.format_dict["rate"]):
            line = f"Update {self.n:,}"
            if self.total and self.total > self.n:
                line += f" of {self.total:,}, about {duration((self.total - self.n) / rate)} left"
            print(line, file=self.fp, flush=True)
        return False

    def clear(self, nolock: bool = False) -> None:
        """A line that was printed stays."""

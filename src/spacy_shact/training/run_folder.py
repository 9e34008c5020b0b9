"""The output folder of a run: who may write there, and what it holds already."""

import re
import shlex
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from spacy.training.loop import DIR_MODEL_BEST, DIR_MODEL_LAST

from ..atomic import discard, replacing
from ..errors import ShactError
from .checkpoint import FILE_NAME as CHECKPOINT

MODELS = (DIR_MODEL_BEST, DIR_MODEL_LAST)
_LOCK, _STAMP = ".lock", ".run"


def is_free(folder: Path) -> bool:
    """Whether a run could write there, and replace nothing."""
    taken = (folder / name for name in (*MODELS, CHECKPOINT, _LOCK))
    return not folder.is_file() and not any(path.exists() for path in taken)


def check_inputs_survive(folder: Path, inputs: Iterable[Path]) -> None:
    for path in inputs:
        if any(path.resolve().is_relative_to((folder / name).resolve()) for name in MODELS):
            raise ShactError(
                f"This run learns from '{path}', and would delete it, as training first deletes "
                f"the models in its output folder '{folder}'. Name another output folder."
            )


def check_no_live_run(folder: Path) -> None:
    if (folder / _LOCK).exists():
        lock_folder(folder).release()


def check_no_checkpoint(folder: Path) -> None:
    if (folder / CHECKPOINT).exists():
        raise ShactError(
            f"'{folder}' holds a run that did not finish. Resume it with "
            f"`{spacy_command('shact', 'resume', folder)}`. To start anew, name another output "
            f"folder, or delete '{folder / CHECKPOINT}'."
        )


def lock_folder(folder: Path) -> FileLock:
    """The system frees the lock when its process dies."""
    lock = FileLock(folder / _LOCK, timeout=0, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise ShactError(
            f"Another run is writing to '{folder}'. Let it finish, or name another folder."
        ) from None
    return lock


@dataclass(frozen=True)
class RunStamp:
    """A hidden file that says which data and options the run in a folder has, and if it ended.

    So the same call can be made again: it resumes, or finds its model, and replaces no other.
    """

    folder: Path
    fingerprint: str = ""

    @property
    def _words(self) -> list[str]:
        path = self.folder / _STAMP
        return path.read_text("ascii", "replace").split() if path.is_file() else []

    @property
    def is_same_run(self) -> bool:
        return self._words[:1] == [self.fingerprint]

    @property
    def can_resume(self) -> bool:
        return self.is_same_run and (self.folder / CHECKPOINT).exists()

    @property
    def is_finished(self) -> bool:
        return self._words == [self.fingerprint, "finished"] and self._holds(DIR_MODEL_BEST)

    def check_replaces_nothing(self) -> None:
        if not self.is_same_run and self._holds(*MODELS, CHECKPOINT):
            found = "an unfinished run" if self._holds(CHECKPOINT) else "a trained model"
            raise ShactError(
                f"'{self.folder}' holds {found} from other data or options. Name another output "
                "folder, or pass --force to replace it."
            )

    def _holds(self, *names: str) -> bool:
        return any((self.folder / name).exists() for name in names)

    def start(self) -> None:
        """Empty the folder of the earlier run, and claim it. Without a fingerprint, for nobody."""
        discard(self.folder / _STAMP)
        for name in (CHECKPOINT, *MODELS):
            discard(self.folder / name)
        if self.fingerprint:
            self._write(self.fingerprint)

    def finish(self) -> None:
        if words := self._words:
            self._write(f"{words[0]} finished")

    def _write(self, text: str) -> None:
        with replacing(self.folder / _STAMP) as draft:
            draft.write_text(text, "ascii")


def spacy_command(*arguments: object) -> str:
    """Quoted for the user's shell."""
    words = ["python", "-m", "spacy", *map(str, arguments)]
    if sys.platform != "win32":
        return shlex.join(words)
    # cmd.exe knows only double quotes, which no Windows path holds.
    return " ".join(word if re.fullmatch(r"[\w.:/\\-]+", word) else f'"{word}"' for word in words)

"""The check that keeps a command from destroying anything. It comes before the first write."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from .errors import ShactError


@dataclass(frozen=True)
class Output:
    flag: str  # that names it, such as "--json"
    path: Path
    # Whether what is there now is an earlier output of the same kind, which nobody has edited.
    is_ours: Callable[[Path], bool]


def check_outputs(outputs: Iterable[Output], inputs: Iterable[Path] = ()) -> None:
    """Refuse unless each output is new, empty or ours to replace.

    inputs: every file that the command reads, those inside its input folders too.
    """
    read = [path for path in inputs if path.exists()]
    flags: dict[Path, str] = {}
    for output in outputs:
        flag, path = output.flag, output.path
        if (other := flags.setdefault(place := path.resolve(), flag)) != flag:
            raise ShactError(f"{other} and {flag} both name '{path}'. Give each its own file.")
        blocker = next(parent for parent in place.parents if parent.exists())
        if not blocker.is_dir():
            raise ShactError(f"{flag} '{path}' cannot be written: '{blocker}' is not a folder.")
        if not path.exists():
            continue
        if any(path.samefile(file) or place in file.resolve().parents for file in read):
            raise ShactError(f"{flag} '{path}' is also an input. Name another place to write.")
        is_empty = not any(path.iterdir()) if path.is_dir() else not path.stat().st_size
        if not is_empty and not output.is_ours(path):
            raise ShactError(
                f"{flag} '{path}' exists, and is not an unchanged earlier output of this command. "
                "Name another place to write, or delete it first."
            )

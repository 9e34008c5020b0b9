"""Writing a file or a folder so that it is either whole or absent."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from .errors import ShactError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which takes the place of `path` on success."""
    if path.is_dir():
        raise ShactError(f"'{path}' is a folder. Name a file to write.")
    path = path.resolve()  # a link stays, and its target is written
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_of(path)
    try:
        yield draft
        _flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield a hidden folder to fill, which takes the place of `path` on success."""
    path = path.resolve()
    draft = _draft_of(path)
    draft.mkdir(parents=True)
    try:
        yield draft
        for file in draft.rglob("*"):
            if file.is_file():
                _flush(file)
        discard(path)
        draft.replace(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def discard(path: Path) -> None:
    """Delete a file or a folder, if it is there. A folder never stands half empty."""
    if path.is_dir():
        shutil.rmtree(path.replace(_draft_of(path)))
    else:
        path.unlink(missing_ok=True)


def discard_drafts(folder: Path) -> None:
    """Delete what a killed process was writing."""
    for draft in list(folder.glob(".*.draft")):
        discard(draft)


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name[:50]}.{uuid4().hex}.draft")  # a name has 255 bytes


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())  # or a power cut could leave the name without the contents

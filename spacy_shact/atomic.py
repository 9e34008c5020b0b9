"""Writing a file so that it is either whole or absent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which takes the place of `path` on success."""
    if path.is_dir():
        raise ValueError(f"'{path}' is a folder. Name a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid4().hex}.draft")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())  # or a power cut could leave the name without the contents
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

"""Telling whether a file or a folder has changed."""

import hashlib
from pathlib import Path

from ..formats.base.input_file import visible_files


def checksum(path: Path, ignore: Path | None = None) -> str:
    """Of the contents, because copying a file changes its date and editing may not."""
    digest = hashlib.sha256()
    for file in visible_files(path) if path.is_dir() else [path]:
        if file.suffix != ".pyc" and ignore not in file.parents:
            digest.update(file.relative_to(path).as_posix().encode(errors="surrogateescape"))
            with file.open("rb") as contents:
                digest.update(hashlib.file_digest(contents, "sha256").digest())
    return digest.hexdigest()

"""Telling whether files or settings have changed."""

import hashlib
from glob import glob
from pathlib import Path


def fingerprint(*parts: object, ignore: Path | None = None) -> str:
    """A SHA-256 of the parts, in hex, that is the same in every process.

    A `Path` counts by its contents, because copying a file changes its name and date, and editing
    may change neither. A folder counts by its files, without hidden ones, compiled Python and
    those under `ignore`. Anything else counts by its `repr`, so pass no set.
    """
    digest = hashlib.sha256()
    for part in parts:
        if not isinstance(part, Path):
            data = part if isinstance(part, bytes) else repr(part).encode()
            digest.update(hashlib.sha256(data).digest())
            continue
        for file in _files(part, ignore):
            digest.update(file.relative_to(part).as_posix().encode(errors="surrogateescape"))
            with file.open("rb") as contents:
                digest.update(hashlib.file_digest(contents, "sha256").digest())
    return digest.hexdigest()


def _files(path: Path, ignore: Path | None) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = (path / name for name in glob("**", root_dir=path, recursive=True))
    return sorted(
        f for f in found if f.is_file() and f.suffix != ".pyc" and ignore not in f.parents
    )

"""The input: which files it has, how they are read, and whether they have changed."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spacy.vocab import Vocab

from ..errors import ShactError
from ..formats.base.input_file import UnknownEncoding, visible_files

KINDS = {
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".spacy": "spacy",
    ".txt": "text",
}


@dataclass(frozen=True)
class InputFile:
    """A file as it was when the run began."""

    path: Path
    name: str  # within the input
    size: int
    modified: int

    @property
    def kind(self) -> str:
        return KINDS[self.path.suffix.lower()]

    def check_unchanged(self) -> None:
        now = self.path.stat() if self.path.exists() else None
        if now is None or (now.st_size, now.st_mtime_ns) != (self.size, self.modified):
            raise self.has_changed()

    def has_changed(self) -> OSError:
        return OSError(
            f"The input '{self.path}' changed during the run. Restore it and run the command "
            "again, or start afresh with another output."
        )


@dataclass(frozen=True)
class Source:
    path: Path  # absolute, as workers have other working directories
    text_key: str
    id_key: str | None
    encoding: str

    @classmethod
    def of(cls, path: Path, text_key: str, id_key: str | None, encoding: str) -> "Source":
        try:
            "".encode(encoding)  # unlike the lookup, this refuses codecs such as base64
        except LookupError:
            raise UnknownEncoding(encoding) from None
        if not path.exists():
            raise ShactError(f"'{path}' does not exist. Name a file or a folder.")
        return cls(path.resolve(), text_key, id_key, codecs.lookup(encoding).name)

    def find_files(self, output: Path) -> tuple[list[InputFile], list[str]]:
        """RETURNS the files to read, and the names of the others. The output is in neither."""
        root = self.path if self.path.is_dir() else self.path.parent
        found = visible_files(self.path) if self.path.is_dir() else [self.path]
        kinds = {p: KINDS.get(p.suffix.lower()) for p in found if not p.is_relative_to(output)}
        # Beside files of another kind, a .json file describes the collection.
        wanted = set(kinds.values()) - {None, "json"} or {"json"}
        files, others = [], []
        for path, kind in kinds.items():
            name = path.relative_to(root).as_posix()
            if kind in wanted:
                status = path.stat()
                files.append(InputFile(path, name, status.st_size, status.st_mtime_ns))
            else:
                others.append(name)
        if not files:
            raise ShactError(
                f"Found nothing to read at '{self.path}'. Input ends in {list(KINDS)}, and lies "
                "outside the output."
            )
        return files, others


def import_parquet() -> Any:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise ShactError("Parquet needs pyarrow. Install spacy-shact's 'parquet' extra.") from error
    return pyarrow.parquet


def input_files(path: Path, ignore: Path | None = None) -> list[Path]:
    """RETURNS the file itself, or those of a folder that do not lie under `ignore`."""
    if not path.exists():
        raise ShactError(f"'{path}' does not exist. Name a file or a folder.")
    if not path.is_dir():
        return [path]
    files = visible_files(path)
    return [f for f in files if not (ignore and f.resolve().is_relative_to(ignore.resolve()))]


def read_texts(
    path: Path, *, text_key: str = "text", encoding: str = "utf-8", ignore: Path | None = None
) -> Iterator[str]:
    """Yield the texts of a file or a folder. A bad row is an error."""
    from .shard_reader import RowReader, check_keys
    from .sharding import plan_shards

    source = Source.of(path, text_key, None, encoding)
    with TemporaryDirectory() as slices:
        files, _ = source.find_files((ignore or Path(slices)).resolve())
        shards = plan_shards(source, files, 1000, Path(slices))
        check_keys(source, shards)
        reader = RowReader(source, Vocab())
        for row in (row for shard in shards for row in reader.read(shard)):
            if row.fault is not None:
                place = row.file if row.line is None else f"{row.file}:{row.line}"
                raise ShactError(f"{place}: {row.fault}. Mend or remove that text.")
            yield row.content if isinstance(row.content, str) else row.content.text

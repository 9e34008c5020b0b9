"""What one run of `apply` does, in a form that can be sent to a worker."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Job:
    model: str
    source: Path  # all paths are absolute, as workers have other working directories
    output: Path
    output_format: str
    text_key: str
    id_key: str | None
    encoding: str
    spans_key: str | None
    precision: str | None
    shard_size: int

    @property
    def state(self) -> Path:
        """Hidden, so that a glob or a Parquet reader on the output finds only results."""
        return self.output / ".shact"

    def result_file(self, shard: int) -> Path:
        return self.output / f"part-{shard:06}.{self.output_format}"

    def error_file(self, shard: int) -> Path:
        return self.state / f"errors-{shard:06}.jsonl"

    def name_of(self, file: Path) -> str:
        return file.relative_to(
            self.source if self.source.is_dir() else self.source.parent
        ).as_posix()


@dataclass(frozen=True)
class Shard:
    """A slice of the input that a worker can read by itself."""

    number: int
    kind: str  # the suffix that decides how it is read
    files: tuple[Path, ...]  # several only for text files
    n_rows: int
    first_row: int = 0  # counted from 0, through the file
    seek: tuple[int, ...] = ()  # JSONL: the byte. Parquet: the row group, and the row in it.


def import_parquet() -> Any:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise ImportError(
            "Parquet needs pyarrow. Install spacy-shact's 'parquet' extra."
        ) from error
    return pyarrow.parquet

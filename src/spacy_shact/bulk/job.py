"""What one run of `apply` does, in a form that can be sent to a worker."""

from dataclasses import dataclass
from pathlib import Path

from ..formats.writers import WRITERS
from .inputs import InputFile, Source

SUFFIXES = {
    **{name: f".{name}" for name in ("jsonl", "parquet", "spacy")},
    **{name: writer.suffix for name, writer in WRITERS.items()},  # none, for a folder
}


@dataclass(frozen=True)
class Job:
    model: str
    source: Source
    output: Path  # absolute
    output_format: str
    spans_key: str | None
    precision: str | None
    shard_size: int

    @property
    def state(self) -> Path:
        """Hidden, so that a glob or a Parquet reader on the output finds only results."""
        return self.output / ".shact"

    @property
    def slices(self) -> Path:
        return self.state / "slices"

    def result_file(self, shard: int) -> Path:
        return self.output / f"part-{shard:06}{SUFFIXES[self.output_format]}"

    def error_file(self, shard: int) -> Path:
        return self.state / f"errors-{shard:06}.jsonl"

    def left_out_file(self, shard: int) -> Path:
        return self.state / f"left-out-{shard:06}.json"

    def is_done(self, shard: int) -> bool:
        """Whether every row of the shard has its result."""
        return self.result_file(shard).exists() and not self.error_file(shard).exists()


@dataclass(frozen=True)
class Shard:
    """A part of the input that a worker can read by itself."""

    number: int
    kind: str  # how it is read
    files: tuple[InputFile, ...]  # several only for text files
    n_rows: int
    first_row: int = 0  # counted from 0, through the file
    seek: tuple[int, ...] = ()  # JSONL: the byte. Parquet: the row group, and the row in it.
    slice: Path | None = None  # a copy of these rows, if their file can only be read whole

    def __str__(self) -> str:
        if self.kind == "text":
            return f"shard {self.number} ({self.files[0].name} to {self.files[-1].name})"
        rows = f"rows {self.first_row + 1:,} to {self.first_row + self.n_rows:,}"
        return f"shard {self.number} ({self.files[0].name}, {rows})"


@dataclass(frozen=True)
class Outcome:
    shard: int
    failure: str | None = None  # why the shard was not written

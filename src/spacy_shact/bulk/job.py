"""What one run of `apply` does, in a form that can be sent to a worker."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..atomic import replacing
from .rows import FieldTypes
from .shard_writer import SUFFIXES


@dataclass
class ShardReport:
    """What a shard's results lack."""

    errors: list[dict[str, Any]] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)  # by the format, for each reason
    checksum: str = ""  # of the results as they were written


@dataclass(frozen=True)
class Job:
    model: str
    output: Path  # absolute, as workers have other working directories
    output_format: str
    spans_key: str | None
    precision: str | None
    shard_size: int

    @property
    def state(self) -> Path:
        """Hidden, so that a glob or a Parquet reader on the output finds only results."""
        return self.output / ".shact"

    @property
    def staging(self) -> Path:
        """For files that last as long as one run."""
        return self.state / "staging"

    def input_file(self, shard: int) -> Path:
        return self.staging / f"input-{shard:06}"

    def result_file(self, shard: int) -> Path:
        return self.output / f"part-{shard:06}{SUFFIXES[self.output_format]}"

    def read_report(self, shard: int) -> ShardReport | None:
        """RETURNS None for a shard that is not written."""
        if not self.result_file(shard).exists():
            return None
        path = self._report_file(shard)
        return ShardReport(**json.loads(path.read_bytes())) if path.exists() else ShardReport()

    def write_report(self, shard: int, report: ShardReport) -> None:
        if report.errors or report.left_out:
            with replacing(self._report_file(shard)) as draft:
                draft.write_text(json.dumps(vars(report)))
        else:
            self._report_file(shard).unlink(missing_ok=True)

    def _report_file(self, shard: int) -> Path:
        return self.state / f"report-{shard:06}.json"

    def is_done(self, shard: int) -> bool:
        """Whether every row of the shard has its result."""
        return (report := self.read_report(shard)) is not None and not report.errors


@dataclass(frozen=True)
class Shard:
    number: int
    n_rows: int
    extent: str  # the places of its first and last row
    field_types: FieldTypes  # of the kept fields, in the whole collection

    def __str__(self) -> str:
        return f"shard {self.number} ({self.extent})"


@dataclass(frozen=True)
class Outcome:
    shard: int
    failure: str | None = None  # why the shard was not written

"""What one run of `apply` does, and its shards, in a form that can be sent to a worker.

The same input always gives the same shards. Most formats can only be read from their start. So
the input is read once, and the rows of each shard go to a file of their own: a line of JSON,
and then a DocBin of the rows that are Docs.
"""

import hashlib
import json
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..atomic import replacing
from ..errors import ShactError
from .rows import FieldTypes, InputRow, batches, field_types
from .shard_writer import REDACTED, SUFFIXES

STATE = ".shact"
_MAX_SHARD_CHARS = 2**21  # so that long documents make smaller shards


@dataclass
class ShardReport:
    """What a shard's results lack."""

    errors: list[dict[str, Any]] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)  # by the format, for each reason
    checksum: str = ""  # of the results as they were written


@dataclass(frozen=True)
class Job:
    model: str  # a folder or a package; empty for a pipeline that the caller has loaded
    output: Path  # absolute, as workers have other working directories
    output_format: str
    spans_key: str | None
    precision: str | None
    shard_size: int
    threshold: float | None = None
    labels: tuple[str, ...] | None = None  # to redact
    replacements: Path | None = None  # absolute
    # For the staged input of a redaction. It is never written, so a killed run leaves only noise.
    key: bytes = field(default_factory=secrets.token_bytes, repr=False)

    @property
    def is_secret(self) -> bool:
        """Whether no file in the output may hold the input's text."""
        return self.output_format == REDACTED

    @property
    def state(self) -> Path:
        """Hidden, so that a glob or a Parquet reader on the output finds only results."""
        return self.output / STATE

    @property
    def staging(self) -> Path:
        """For files that last as long as one run."""
        return self.state / "staging"

    def input_file(self, shard: int) -> Path:
        return self.staging / f"input-{shard:06}"

    def stage(self, shard: int, data: bytes) -> None:
        self.input_file(shard).write_bytes(self._cipher(shard, data))

    def staged(self, shard: int) -> bytes:
        return self._cipher(shard, self.input_file(shard).read_bytes())

    def _cipher(self, shard: int, data: bytes) -> bytes:
        """A stream cipher, which is its own inverse. A key serves one run, and so one input."""
        if not self.is_secret:
            return data
        stream = hashlib.shake_256(self.key + shard.to_bytes(8)).digest(len(data))
        return (numpy.frombuffer(data, "u1") ^ numpy.frombuffer(stream, "u1")).tobytes()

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


def stage_shards(job: Job, rows: Iterable[InputRow]) -> tuple[list[Shard], str]:
    """Write the input of each shard that is not done. RETURNS all shards, and their checksum."""
    job.staging.mkdir()
    shards, digest = [], hashlib.sha256()
    types: FieldTypes = {}
    for number, batch in enumerate(batches(rows, _MAX_SHARD_CHARS, job.shard_size)):
        if job.is_secret:
            _check_carries_no_text(batch)
        digest.update(data := _to_bytes(batch))
        if not job.is_done(number):
            job.stage(number, data)
        extent = f"{batch[0].place} to {batch[-1].place}"
        shards.append(Shard(number, len(batch), extent, field_types(batch, types)))
    return shards, digest.hexdigest()


def _check_carries_no_text(rows: list[InputRow]) -> None:
    for row in rows:
        text = row.text.strip()
        for name, value in {**row.fields, "id": row.id}.items():
            # A text of one word, such as "No", may be in any field by chance.
            is_sure = " " in text or name == "text"
            if text and is_sure and any(text in string for string in _strings_in(value)):
                flag = "--id-key" if name == "id" else "--keep"
                raise ShactError(
                    f"{row.place}: the field {name!r} holds the original text, which a redacted "
                    f"output must not. Change {flag}."
                )


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(item)


def _to_bytes(rows: list[InputRow]) -> bytes:
    docs = [row.content for row in rows if isinstance(row.content, Doc)]
    plain = [
        vars(row) | ({"content": None} if isinstance(row.content, Doc) else {}) for row in rows
    ]
    return json.dumps(plain).encode() + b"\n" + DocBin(docs=docs, store_user_data=True).to_bytes()


def read_shard(data: bytes, vocab: Vocab) -> Iterator[InputRow]:
    plain, _, docbin = data.partition(b"\n")
    docs = DocBin().from_bytes(docbin).get_docs(vocab)
    for row in json.loads(plain):
        yield InputRow(**row | ({"content": next(docs)} if row["content"] is None else {}))

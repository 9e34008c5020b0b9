"""The documents of a file or a folder, one at a time, for `apply`, `suggest` and distillation."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import Any

from spacy.tokens import Doc

from ..convert import raw_texts
from ..errors import ShactError, one_line
from ..formats.base.input_file import BrokenFile, InputFile, UnknownEncoding, visible_files
from ..formats.base.options import Options
from ..formats.records.record import Record
from ..formats.records.stream import _as_fields as as_fields
from ..formats.standoff import brat
from ..formats.tools import inception
from .rows import Row, as_json
from .streams import STREAMS, BadRecord

_FIRST_RECORDS = 100
# A folder's file of any other kind that cannot be read is taken to be no part of the collection.
_SURELY_INPUT = (".jsonl", ".ndjson", ".parquet", ".spacy")
_KINDS = "Plain text is read from .txt files, and the formats of `convert` from any file."


def input_files(path: Path, ignore: Path | None = None) -> list[Path]:
    """RETURNS the file itself, or those of a folder that do not lie under `ignore`."""
    if not path.exists():
        raise ShactError(f"'{path}' does not exist. Name a file or a folder.")
    if not path.is_dir():
        return [path]
    skipped = ignore and ignore.resolve()
    return [f for f in visible_files(path) if not (skipped and f.resolve().is_relative_to(skipped))]


def read_texts(
    path: Path, *, text_key: str = "text", encoding: str = "utf-8", ignore: Path | None = None
) -> Iterator[str]:
    """Yield the texts of a file or a folder. A bad row is an error."""
    for row in Collection(path, text_key, encoding=encoding, ignore=ignore).rows():
        if row.fault is not None:
            raise ShactError(f"{row.place}: {row.fault}. Correct or remove that text.")
        yield row.text


@dataclass
class Collection:
    path: Path
    text_key: str = "text"
    id_key: str | None = None
    keep: Sequence[str] = ()  # fields to carry into the output
    encoding: str = "utf-8"
    ignore: Path | None = None  # the output, which may lie within the input
    not_read: list[str] = field(default_factory=list)  # the names of a folder's other files

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)  # unlike the lookup, this refuses codecs such as base64
        except LookupError:
            raise UnknownEncoding(self.encoding) from None
        self.files = input_files(self.path, self.ignore)
        self._stamps = list(map(_stamp, self.files))
        self._unseen = {*self.keep, *filter(None, [self.id_key])}  # in any record so far
        self._asked_key = None if self.text_key == "text" else self.text_key  # None tries others
        self._keys: list[str] = []  # of the latest record

    def check_unchanged(self) -> None:
        for file, stamp in zip(self.files, self._stamps, strict=True):
            if _stamp(file) != stamp:
                raise OSError(
                    f"The input '{file}' changed during the run. Restore it and run the command "
                    "again, or start afresh with another output."
                )

    def rows(self) -> Iterator[Row]:
        """Yield every document in order, and for each that cannot be read a row with a fault."""
        files = _data_files(self.files, self.path)
        try:
            for file in files:
                yield from self._file_rows(file)
        finally:  # a change is the likely cause of any error, and makes the rows suspect
            self.check_unchanged()
        if len(self.not_read) == len(files):
            raise ShactError(f"Found nothing to read in '{self.path}', the output aside. {_KINDS}")
        # A text file's id is its path, whatever the key.
        if name := min(self._unseen if self._keys else self.keep, default=None):
            flag = "--id-key" if name == self.id_key else "--keep"
            cure = f"Choose from {self._keys} with" if self._keys else "Leave out"
            raise ShactError(f"No document has the field {name!r}. {cure} {flag}.")

    def _file_rows(self, file: Path) -> Iterator[Row]:
        name = file.name if file == self.path else file.relative_to(self.path).as_posix()
        read = self._streamed if _suffix(file) in STREAMS else self._whole
        rows = read(file, name)
        try:
            first = list(islice(rows, 1))
        except ShactError as error:
            if _suffix(file) == ".txt":
                cause = one_line(error).removeprefix(str(file)).lstrip(":0123456789 ")
                yield Row(name, None, name, fault=cause)
            elif _suffix(file) in _SURELY_INPUT:
                raise
            elif file == self.path:
                raise ShactError(f"{error} {_KINDS}") from None
            else:
                self.not_read.append(name)
        else:
            yield from chain(first, rows)

    def _whole(self, file: Path, name: str) -> Iterator[Row]:
        """Any format of `convert`."""
        texts = raw_texts.read_texts(file, encoding=self.encoding, text_key=self._asked_key)
        folder = name.removesuffix(file.name)
        for number, text in enumerate(texts, start=1):
            row = Row(name, None if text.place == str(file) else number, text.id)
            if str(text.id).startswith(file.name.removesuffix(".gz")):  # an id made from its place
                row.id = f"{folder}{text.id}"
            yield self._filled(row, text.text if text.doc is None else text.doc, text.fields)

    def _streamed(self, file: Path, name: str) -> Iterator[Row]:
        columns = [self.text_key, self.id_key or "id", *self.keep]
        records = STREAMS[_suffix(file)](file, self.encoding, columns)
        first = list(islice(records, _FIRST_RECORDS))
        rows = [row for line, record in first for row in self._record_rows(record, name, line)]
        keys = [list(r) for _, r in first if isinstance(r, dict) and self.text_key not in r]
        if keys and len(keys) == len(rows) and all(row.fault for row in rows):
            try:  # a lone object may hold a whole corpus
                rows = list(self._whole(file, name)) if len(first) == 1 else []
            except ShactError:
                rows = []
            if not rows:  # or a wrong key would turn the whole collection into bad rows
                cure = f"Choose from {keys[0]} with --text-key."
                raise BrokenFile(file, f"the first rows have no {self.text_key!r}. {cure}")
        yield from rows
        for line, record in records:
            yield from self._record_rows(record, name, line)

    def _record_rows(self, value: Any, name: str, line: int) -> list[Row]:
        if (record := as_fields(value)) is None:
            cause = value.cause if isinstance(value, BadRecord) else "the row is no JSON object"
            return [Row(name, line, fault=cause)]
        if self.text_key not in record:
            with suppress(ShactError):  # it may be a list of words, or a task of Label Studio
                source = InputFile(name, PurePosixPath(name), b"", "utf-8", lambda _: None)
                options = Options(text_key=self._asked_key, reads_only_texts=True)
                texts = raw_texts.record_texts([Record(record, source, str(line))], options)
                if rows := [
                    self._filled(Row(name, line, t.id), t.text, t.fields or record) for t in texts
                ]:
                    return rows
        text = record.get(self.text_key)
        row = Row(name, line, record.get("id"))
        self._filled(row, text if isinstance(text, str) else "", record)
        if self.text_key not in record:
            row.fault = f"the row has no {self.text_key!r}"
        elif not isinstance(text, str):
            row.fault = f"{self.text_key!r} is {text!r:.40}, and not text"
        return [row]

    def _filled(self, row: Row, content: str | Doc, record: dict[str, Any]) -> Row:
        """record: empty for a document of a format that has no fields."""
        if self.id_key and record:
            row.id = _field(record, self.id_key)
        if self._unseen and record:
            self._keys = [key for key in record if isinstance(key, str)]
            self._unseen = {name for name in self._unseen if _field(record, name, ...) is ...}
        row.fields = {name: as_json(_field(record, name)) for name in self.keep}
        given, row.id = row.id, as_json(row.id)
        if row.id is None and given is not None:
            row.fault = f"the id is {given}, which JSON cannot hold"
        elif row.id is None and self.id_key:
            row.fault = f"the row has no {self.id_key!r}"
        else:
            row.set_content(content)
        if given is None and not self.id_key:
            row.id = row.place
        return row


def _field(record: Any, name: str, default: Any = None) -> Any:
    """A name such as "meta.year" may reach into an object."""
    if not isinstance(record, dict):
        return default
    outer, _, inner = name.partition(".")
    return record[name] if name in record else _field(record.get(outer), inner, default)


def _data_files(files: list[Path], root: Path) -> list[Path]:
    """Without brat's annotations, whose texts lie beside them. An INCEpTION project is one."""
    if any(inception.describes_project(PurePosixPath(file.name)) for file in files):
        return [root]
    texts = {file.with_suffix("") for file in files if _suffix(file) == ".txt"}
    return [f for f in files if _suffix(f) not in brat.SUFFIXES or f.with_suffix("") not in texts]


def _suffix(file: Path) -> str:
    return PurePosixPath(file.name.lower().removesuffix(".gz")).suffix


def _stamp(file: Path) -> tuple[int, int] | None:
    return ((status := file.stat()).st_size, status.st_mtime_ns) if file.exists() else None

"""The texts of a file, a folder or a list, one at a time, for `apply`, `suggest` and teachers."""

from collections.abc import Iterable, Iterator, Sequence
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
from ..formats.records import stream
from ..formats.records.frames import rows_in_memory
from ..formats.records.record import Unreadable, look_up
from ..formats.standoff import brat
from ..formats.tools import inception
from ..formats.tools.label_studio_config import FILE_NAME
from .rows import InputRow, as_json

_FIRST_RECORDS = 100
_README = "readme.md"
# A folder's file of any other kind that cannot be read is taken to be no part of the collection.
_SURELY_INPUT = (".jsonl", ".ndjson", ".parquet", ".spacy")
_KINDS = (
    "A .txt, .html, .xml or .md file is one text, and any file may be in a format of `convert`."
)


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
    path: Any  # a Path; or in memory texts, Docs, records, a DataFrame or a Dataset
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
        self.files = input_files(self.path, self.ignore) if isinstance(self.path, Path) else []
        self._stamps = list(map(_stamp, self.files))
        self._kept_fields = {*self.keep} - {"text"}  # which every document has
        self._unseen = {*self._kept_fields, *filter(None, [self.id_key])}  # in any record so far
        self._asked_key = None if self.text_key == "text" else self.text_key  # None tries others
        self._keys: list[str] = []  # of the latest record

    def check_unchanged(self) -> None:
        for file, stamp in zip(self.files, self._stamps, strict=True):
            if _stamp(file) != stamp:
                raise OSError(
                    f"The input '{file}' changed during the run. Restore it and run the command "
                    "again, or start afresh with another output."
                )

    def rows(self) -> Iterator[InputRow]:
        """Yield every document in order, and for each that cannot be read a row with a fault."""
        yield from self._path_rows() if isinstance(self.path, Path) else self._memory_rows()
        # A text file's id is its path, whatever the key.
        if name := min(self._unseen if self._keys else self._kept_fields, default=None):
            flag = "--id-key" if name == self.id_key else "--keep"
            cure = f"Choose from {self._keys} with" if self._keys else "Leave out"
            raise ShactError(f"No document has the field {name!r}. {cure} {flag}.")

    def _memory_rows(self) -> Iterator[InputRow]:
        given = [self.path] if isinstance(self.path, Doc) else self.path
        source = InputFile("texts", PurePosixPath("texts"))
        items = stream.numbered(rows_in_memory(given, names_classes=False))
        return self._item_rows(items, source, None)

    def _path_rows(self) -> Iterator[InputRow]:
        files = _data_files(self.files, self.path)
        # Among pages a README is one of them. Beside other files it describes them.
        others = {_suffix(file) for file in files if file.name.lower() != _README}
        has_pages = not others or not others.isdisjoint(raw_texts.PAGE_SUFFIXES)
        try:
            for file in files:
                name = file.name if file == self.path else file.relative_to(self.path).as_posix()
                if file.name.lower() == _README and not has_pages:
                    self.not_read.append(name)
                else:
                    yield from self._file_rows(file, name)
        finally:  # a change is the likely cause of any error, and makes the rows suspect
            self.check_unchanged()
        if len(self.not_read) == len(files):
            raise ShactError(f"Found nothing to read in '{self.path}', the output aside. {_KINDS}")

    def _file_rows(self, file: Path, name: str) -> Iterator[InputRow]:
        read = self._streamed if _suffix(file) in stream.SUFFIXES else self._whole
        rows = read(file, name)
        try:
            first = list(islice(rows, 1))
        except ShactError as error:
            if _suffix(file) in raw_texts.TEXT_SUFFIXES:
                cause = one_line(error).removeprefix(str(file)).lstrip(":0123456789 ")
                yield InputRow(name, None, name, fault=cause)
            elif _suffix(file) in _SURELY_INPUT:
                raise
            elif file == self.path:
                raise ShactError(f"{error} {_KINDS}") from None
            else:
                self.not_read.append(name)
        else:
            yield from chain(first, rows)

    def _whole(self, file: Path, name: str) -> Iterator[InputRow]:
        """Any format of `convert`."""
        texts = raw_texts.read_texts(file, encoding=self.encoding, text_key=self._asked_key)
        folder = name.removesuffix(file.name)
        for number, text in enumerate(texts, start=1):
            row = InputRow(name, None if text.place == str(file) else number, text.id)
            if str(text.id).startswith(file.name.removesuffix(".gz")):  # an id made from its place
                row.id = f"{folder}{text.id}"
            yield self._filled(row, text.text if text.doc is None else text.doc, text.fields)

    def _streamed(self, file: Path, name: str) -> Iterator[InputRow]:
        source = InputFile(str(file), PurePosixPath(name), file, self.encoding)
        columns = [self.text_key, self.id_key or "id", *self.keep]
        return self._item_rows(stream.read_items(source, self._options(), columns), source, name)

    def _item_rows(
        self, items: Iterable[stream.Item], source: InputFile, file: str | None
    ) -> Iterator[InputRow]:
        """file: its name within the input, or None in memory."""
        items = iter(items)
        first = list(islice(items, _FIRST_RECORDS))
        rows = [row for item in first for row in self._rows_of(item, source, file)]
        others = [i.value for i in first if isinstance(i.value, dict)]
        lacks_text = len(others) == len(rows) and not any(self.text_key in x for x in others)
        if others and lacks_text and all(row.fault for row in rows):
            # A wrong key would turn the whole collection into bad rows.
            cure = f"Choose from {list(others[0])} with --text-key."
            raise BrokenFile(source.place, f"the first rows have no {self.text_key!r}. {cure}")
        yield from rows
        for item in items:
            yield from self._rows_of(item, source, file)

    def _rows_of(self, item: stream.Item, source: InputFile, file: str | None) -> list[InputRow]:
        """RETURNS one, unless a record holds several texts."""
        value, index = item.value, item.number - 1

        def new_row(id: Any) -> InputRow:
            if file is None:
                return InputRow(f"texts[{index}]", None, index if id is None else id)
            return InputRow(file, item.number, id)

        if file is None and isinstance(value, str | Doc):
            fields = value.user_data if isinstance(value, Doc) else {}
            return [self._filled(new_row(fields.get("id")), value, fields)]
        if isinstance(record := item.record(source), Unreadable):
            row = new_row(None)
            row.fault = record.cause if file else f"{value!r:.40} is no text, Doc or record"
            return [row]
        fields = record.fields
        if self.text_key not in fields:
            with suppress(ShactError):  # it may be a list of words, or a task of Label Studio
                if texts := list(raw_texts.record_texts([record], self._options())):
                    return [self._filled(new_row(t.id), t.text, t.fields or fields) for t in texts]
        text = fields.get(self.text_key)
        row = self._filled(new_row(fields.get("id")), text if isinstance(text, str) else "", fields)
        if self.text_key not in fields:
            row.fault = f"the row has no {self.text_key!r}"
        elif not isinstance(text, str):
            row.fault = f"{self.text_key!r} is {text!r:.40}, and not text"
        return [row]

    def _options(self) -> Options:
        return Options(text_key=self._asked_key, reads_only_texts=True)

    def _filled(self, row: InputRow, content: str | Doc, record: dict[str, Any]) -> InputRow:
        """record: empty for a document of a format that has no fields."""
        if self.id_key and record:
            row.id = look_up(record, self.id_key)
        if self._unseen and record:
            self._keys = [key for key in record if isinstance(key, str)]
            self._unseen = {name for name in self._unseen if look_up(record, name, ...) is ...}
        row.fields = {name: as_json(look_up(record, name)) for name in self.keep}
        if "text" in self.keep and "text" not in record:
            row.fields["text"] = content if isinstance(content, str) else content.text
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


def _data_files(files: list[Path], root: Path) -> list[Path]:
    """Without brat's annotations, whose texts lie beside them. An INCEpTION project is one."""
    if any(inception.describes_project(PurePosixPath(file.name)) for file in files):
        return [root]
    files = [file for file in files if file == root or not file.name.endswith(FILE_NAME)]
    texts = {file.with_suffix("") for file in files if _suffix(file) == ".txt"}
    return [f for f in files if _suffix(f) not in brat.SUFFIXES or f.with_suffix("") not in texts]


def _suffix(file: Path) -> str:
    return PurePosixPath(file.name.lower().removesuffix(".gz")).suffix


def _stamp(file: Path) -> tuple[int, int] | None:
    return ((status := file.stat()).st_size, status.st_mtime_ns) if file.exists() else None

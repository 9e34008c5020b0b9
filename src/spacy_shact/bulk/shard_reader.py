"""Reading the rows of a shard."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..errors import ShactError
from ..formats.base.input_file import BrokenFile, read_text
from .ids import as_json, is_unusable
from .inputs import InputFile, Source, import_parquet
from .job import Shard

_PARQUET_BATCH = 256
_SURROGATE = re.compile(r"[\ud800-\udfff]")


@dataclass
class Row:
    file: str
    line: int | None  # or the row's number, from 1; None for a text file
    id: Any = None
    content: str | Doc = ""
    fault: str | None = None
    fault_of: str = "row"  # or "pipeline", or "machine"
    traceback: str | None = None
    keys: list[str] | None = None  # of a record that lacks the text key

    def as_error(self) -> dict[str, Any]:
        error = {"file": self.file, "line": self.line, "id": self.id, "cause": self.fault}
        error["fault_of"] = self.fault_of
        return error | ({"traceback": self.traceback} if self.traceback else {})


class RowReader:
    def __init__(self, source: Source, vocab: Vocab) -> None:
        self._source, self._vocab = source, vocab
        # A Parquet row group can only be decoded from its start, so the open one is kept.
        self._group: tuple[InputFile, int] | None = None
        self._cells: Iterator[tuple[int, dict[str, Any]]] = iter(())
        self._next_in_group = 0

    def read(self, shard: Shard) -> list[Row]:
        readers = {
            "json": self._json,
            "jsonl": self._jsonl,
            "parquet": self._parquet,
            "spacy": self._docbin,
            "text": self._texts,
        }
        try:
            rows = list(readers[shard.kind](shard))
        finally:  # a change is the likely cause of any error, and makes the rows suspect
            for file in shard.files:
                file.check_unchanged()
        if len(rows) != shard.n_rows:  # a network file system may report an old size
            raise shard.files[0].has_changed()
        return [row for row in rows if row is not None]

    def _from_record(self, record: Any, row: Row) -> Row:
        text_key, id_key = self._source.text_key, self._source.id_key
        if not isinstance(record, dict):
            row.fault = "the row is not a JSON object"
            return row
        given, text = record.get(id_key or "id"), record.get(text_key)
        row.id = f"{row.file}:{row.line}" if given is None and id_key is None else as_json(given)
        if text_key not in record:
            row.keys, row.fault = list(record), f"the row has no {text_key!r}"
        elif not isinstance(text, str):
            row.fault = f"{text_key!r} is {text!r:.40}, and not text"
        elif half := _SURROGATE.search(text):
            row.fault = f"{text_key!r} has half a character, {half[0]!a}, at {half.start()}"
        elif row.id is None:
            row.fault = f"the row has no {id_key!r}"
        elif is_unusable(given):
            row.fault = f"the id is {given}, which JSON cannot hold"
        else:
            row.content = text
        return row

    def _lines(self, lines: Iterable[bytes], shard: Shard, encoding: str) -> Iterator[Row | None]:
        """Yield None for a blank line."""
        for number, line in enumerate(islice(lines, shard.n_rows), start=shard.first_row + 1):
            row, text = Row(shard.files[0].name, number), None
            try:
                if text := line.decode(encoding).removeprefix("\ufeff").strip():
                    self._from_record(json.loads(text), row)
            except UnicodeDecodeError:
                row.fault = f"the line is not valid {encoding}; see --encoding"
            except (ValueError, RecursionError) as error:
                row.fault = f"the line is not valid JSON: {error}"
            yield None if text == "" else row

    def _jsonl(self, shard: Shard) -> Iterator[Row | None]:
        with shard.files[0].path.open("rb") as lines:
            lines.seek(shard.seek[0])
            yield from self._lines(lines, shard, self._source.encoding)

    def _json(self, shard: Shard) -> Iterator[Row | None]:
        assert shard.slice is not None
        return self._lines(shard.slice.read_bytes().splitlines(), shard, "ascii")

    def _parquet(self, shard: Shard) -> Iterator[Row]:
        file, (group, first) = shard.files[0], shard.seek
        if self._group != (file, group) or self._next_in_group > first:
            self._cells, self._next_in_group = self._open_group(file, group), 0
        self._group, skipped = None, first - self._next_in_group  # in case this fails halfway
        rows = islice(self._cells, skipped, skipped + shard.n_rows)
        for number, (index, columns) in enumerate(rows, start=shard.first_row + 1):
            row = Row(file.name, number)
            try:
                self._from_record({k: cells[index].as_py() for k, cells in columns.items()}, row)
            except (ValueError, OverflowError) as error:  # such as bytes that are not UTF-8
                row.fault = f"the row cannot be decoded: {error}"
            yield row
        self._group, self._next_in_group = (file, group), first + shard.n_rows

    def _open_group(self, file: InputFile, group: int) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield each row as its index in a batch, and that batch's columns."""
        keys = {self._source.text_key, self._source.id_key or "id"}
        try:
            table = import_parquet().ParquetFile(file.path)
            names = list(keys & set(table.schema_arrow.names))
            for batch in table.iter_batches(_PARQUET_BATCH, row_groups=[group], columns=names):
                columns = {name: batch[name] for name in names}
                yield from ((index, columns) for index in range(batch.num_rows))
        except ValueError as error:
            raise BrokenFile(file.path, f"the Parquet file is damaged ({error})") from None

    def _texts(self, shard: Shard) -> Iterator[Row]:
        for file in shard.files:
            row = Row(file.name, None, id=file.name)
            try:
                row.content = read_text(file.path, self._source.encoding)
            except ValueError as error:
                row.fault = str(error)
            yield row

    def _docbin(self, shard: Shard) -> Iterator[Row]:
        assert shard.slice is not None
        docs = DocBin().from_disk(shard.slice).get_docs(self._vocab)
        for number, doc in enumerate(docs, start=shard.first_row + 1):
            record = {**doc.user_data, self._source.text_key: ""}
            row = self._from_record(record, Row(shard.files[0].name, number))
            row.content = doc
            yield row


def check_keys(source: Source, shards: list[Shard]) -> None:
    """A wrong key would turn the whole collection into bad rows."""
    reader = RowReader(source, Vocab())
    if not shards or shards[0].kind not in ("json", "jsonl"):
        return
    first_shards = [shard for shard in shards[:100] if shard.kind == shards[0].kind]
    rows = list(islice((row for shard in first_shards for row in reader.read(shard)), 100))
    if rows and all(row.keys for row in rows):
        raise ShactError(
            f"{rows[0].file}: the first rows have no {source.text_key!r}. Choose from "
            f"{rows[0].keys} with --text-key."
        )

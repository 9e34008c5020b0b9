"""The one reader of records: JSON, JSONL and Parquet, gzipped or not, and objects in memory.

It streams, and passes over nothing. `convert` stops at the first item that is no record. `apply`
goes on, since among millions of rows some are broken.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from ..base.input_file import BrokenFile, InputFile
from ..base.options import Options
from . import frames, json_reader
from .record import TEXT_KEYS, Record, Unreadable

SUFFIXES = (*json_reader.SUFFIXES, ".parquet")


class Item(NamedTuple):
    value: Any  # as JSON would hold it, or `Unreadable`
    number: int  # its line, or else its place in an array or a table, from 1
    position: str  # the same, as messages give it

    def record(self, source: InputFile) -> Record | Unreadable:
        if isinstance(self.value, Unreadable):
            return self.value
        if (fields := _as_fields(self.value)) is None:
            return Unreadable(f"expected one JSON object per document, not {self.value!r:.60}")
        return Record(fields, source, self.position)


def read_items(source: InputFile, options: Options, columns: Sequence[str] = ()) -> Iterator[Item]:
    """columns: of a Parquet file, the only ones that are needed."""
    if source.suffix not in json_reader.SUFFIXES and frames.is_parquet(source):
        yield from numbered(
            frames.parquet_rows(source, columns, names_classes=not options.tag_names)
        )
        return
    values = json_reader.read_values(source)
    head = list(islice(values, 2))
    if len(head) == 1 and (array := _array_in(head[0][1], options)) is not None:
        yield from (Item(value, n, f"record {n}") for n, value in enumerate(array, start=1))
        return
    for line, value in chain(head, values):
        if isinstance(value, list) and value and all(map(_as_fields, value)):
            yield from (Item(x, line, f"{line} (record {n})") for n, x in enumerate(value, start=1))
        else:
            yield Item(value, line, str(line))


def read_records(source: InputFile, options: Options) -> list[Record]:
    """RETURNS all of a file, which must be within the limit of size."""
    if frames.is_parquet(source):
        source.unpacked.add(frames.parquet_size(source), source.place)
    return as_records(read_items(source, options), source)


def numbered(rows: Iterable[Any]) -> Iterator[Item]:
    return (Item(row, number, str(number)) for number, row in enumerate(rows, start=1))


def as_records(items: Iterable[Item], source: InputFile | None = None) -> list[Record]:
    """source: none for items in memory. An item that is no record is an error."""
    source = source or InputFile("records", PurePosixPath("records"))
    records = []
    for item in (item for item in items if item.value not in (None, [])):
        if isinstance(record := item.record(source), Unreadable):
            raise BrokenFile(f"{source.place}:{item.position}", f"{record.cause}.")
        records.append(record)
    return records


def _as_fields(value: Any) -> dict[str, Any] | None:
    """A document is an object, or a pair as in spaCy: [text, {"entities": [...]}]."""
    kinds = [*map(type, value[:3])] if isinstance(value, list) else []
    if kinds == [str, dict]:
        return {"text": value[0], **value[1]}
    if kinds == [str, list]:
        return {"text": value[0], "entities": value[1]}
    return value if isinstance(value, dict) else None


def _array_in(value: Any, options: Options) -> list[Any] | None:
    """RETURNS the documents of an array, which may stand in an object beside a project's facts."""
    if isinstance(value, list):
        return None if _as_fields(value) else value
    text_keys = [options.text_key or "text", *TEXT_KEYS]
    if not isinstance(value, dict) or any(isinstance(value.get(key), str) for key in text_keys):
        return None
    for items in (items for items in value.values() if isinstance(items, list)):
        first = _as_fields(next(filter(None, items), None)) or {}
        is_part = re.search("start|begin|offset", " ".join(first), re.IGNORECASE)  # of a text
        has_lists = any(isinstance(field, list) for field in first.values())
        if isinstance(first.get(text_keys[0]), str) and has_lists and not is_part:
            return items
    return None

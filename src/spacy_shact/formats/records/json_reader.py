"""JSON and JSONL files as records, each with its place."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy

from ..base import limits
from ..base.input_file import BrokenFile, InputFile

T = TypeVar("T")
_START = re.compile(r'\s*+(\[\s*+)?\{\s*+"|\s*+\[\s*+(\[\s*+)?"([^"\\]|\\.)*+"\s*+,\s*+\{')
_SPACE, _BETWEEN_ITEMS = re.compile(r"[\s\ufeff]*"), re.compile(r"[\s,]*")
_NOT_BRACKETS = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[^"\[\]{}]++')


@dataclass
class Record:
    """One document or sentence of a JSON file, or one row of a table."""

    fields: dict[str, Any]
    source: InputFile
    position: str  # such as "12", or "1 (record 3)"

    @property
    def place(self) -> str:
        return f"{self.source.place}:{self.position}"

    def id(self, *given: Any) -> Any:
        """RETURNS the first usable id among `given` and the record's own, or else its place."""
        meta = self.fields.get("meta")
        for value in (
            *given,
            self.fields.get("id"),
            meta.get("id") if isinstance(meta, dict) else None,
        ):
            if isinstance(value, str | int | float) and value != "":
                return value
        return f"{self.source.name}:{self.position}"


def each(records: Iterable[Record], read: Callable[[Record], Iterable[T]]) -> list[T]:
    """Read every record, and name the one whose fields are not what its format has."""
    results: list[T] = []
    for record in records:
        try:
            results += read(record)
        except (KeyError, TypeError, AttributeError, IndexError) as error:
            raise BrokenFile(
                record.place,
                f"a field is missing or has the wrong type ({error}). Check the record, or name "
                "its format with --format.",
            ) from None
    return results


def recognises(source: InputFile) -> bool:
    return source.suffix in (".json", ".jsonl", ".ndjson") or bool(_START.match(source.text))


def read_records(source: InputFile) -> Iterator[Record]:
    """Yield the values of a JSONL file, or the items of a JSON array."""
    text = source.text
    check_depth(text, source.place)
    line, counted_to, n_on_line = 1, 0, 0
    for start, value in _values(source.place, text):
        n_lines = text.count("\n", counted_to, start) or text.count("\r", counted_to, start)
        line, counted_to, n_on_line = line + n_lines, start, 1 if n_lines else n_on_line + 1
        position = f"{line} (record {n_on_line})" if n_on_line > 1 else str(line)
        if _is_pair(value):  # spaCy's old training format: [text, {"entities": [...]}]
            value = {"text": value[0], **value[1]}
        if not isinstance(value, dict):
            cause = f"expected one JSON object per document, not {value!r:.60}."
            raise BrokenFile(f"{source.place}:{position}", cause)
        yield Record(value, source, position)


def check_depth(text: str, place: str) -> None:
    brackets = numpy.frombuffer(_NOT_BRACKETS.sub("", text).encode(), dtype="uint8")
    steps = numpy.where(numpy.isin(brackets, list(b"[{")), 1, -1)
    # Many records that each lack a bracket add up too, but those are refused either way.
    if steps.cumsum().max(initial=0) > limits.JSON_DEPTH:
        raise BrokenFile(
            place,
            f"the JSON is nested more than {limits.JSON_DEPTH} levels deep, which is the limit. "
            "Check that its brackets are closed, and remove the deep fields.",
        )


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and [*map(type, value)] == [str, dict]


def _values(place: str, text: str) -> Iterator[tuple[int, Any]]:
    decode = json.JSONDecoder().raw_decode
    end = 0
    while (start := _skip(_SPACE, text, end)) < len(text):
        try:
            value, end = decode(text, start)
        except ValueError as error:
            line = text.count("\n", 0, start) + 1
            # An unclosed JSONL record is only noticed on the line after it.
            if not text.startswith('{"', start):
                line = getattr(error, "lineno", line)
            fault = getattr(error, "msg", "a number is too long")
            cause = f"this is not valid JSON ({fault}). Repair it, or export the file again."
            raise BrokenFile(f"{place}:{line}", cause) from None
        if isinstance(value, list) and not _is_pair(value):
            position = start + 1
            for item in value:
                position = _skip(_BETWEEN_ITEMS, text, position)
                yield position, item
                position = decode(text, position)[1]
        else:
            yield start, value


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    return pattern.match(text, position).end()  # type: ignore[union-attr]


def write_records(path: Path, records: Iterable[dict[str, Any]], *, as_array: bool = False) -> None:
    # Half an emoji in an id comes out as the JSON escape that it came in as.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        file.write("[\n" * as_array)
        for i, record in enumerate(records):
            line = json.dumps(record, ensure_ascii=False)
            # Importers that use str.splitlines() would cut a record at these.
            line = re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", line)
            file.write("," * (as_array and i > 0) + line + "\n")
        file.write("]\n" * as_array)

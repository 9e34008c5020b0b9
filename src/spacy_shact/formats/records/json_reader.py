"""JSON, JSONL and Python literals as records, each with its place."""

import ast
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ..base import limits
from ..base.input_file import BrokenFile, InputFile
from ..base.options import Options

T = TypeVar("T")
_TEXT_KEYS = ("text", "data", "content", "full_text")
_START = re.compile(r'\s*+(\[\s*+)?\{\s*+"|\s*+\[\s*+(\[\s*+)?"([^"\\]|\\.)*+"\s*+,\s*+\{')
_PYTHON = re.compile(r"""\s*+(?:#.*+\s*+)*+(?:\w++\s*+=\s*+)?(?=\[\s*+(\(\s*+['"]|[\[{]\s*+'))""")
_VALUE = re.compile(r"[^\s\ufeff]")


@dataclass
class Record:
    """One document or sentence of a JSON file, or one row of a table."""

    fields: dict[str, Any]
    source: InputFile
    position: str  # its line, or its number in an array

    @property
    def place(self) -> str:
        return f"{self.source.place}:{self.position}"

    @property
    def meta(self) -> dict[str, Any]:
        return meta if isinstance(meta := self.fields.get("meta"), dict) else {}

    def id(self, *given: Any) -> Any:
        """RETURNS the first usable id among `given` and the record's own, or else its place."""
        ids = (*given, self.fields.get("id"), self.meta.get("id"))
        usable = (id for id in ids if isinstance(id, str | int | float) and id != "")
        return next(usable, f"{self.source.name}:{self.position}")

    def text(self, options: Options) -> str | None:
        keys = [options.text_key] if options.text_key else _TEXT_KEYS
        return next((text for key in keys if isinstance(text := self.fields.get(key), str)), None)


def each(records: Iterable[Record], read: Callable[[Record], Iterable[T]]) -> list[T]:
    """Read every record, and name the one whose fields are not what its format has."""
    results: list[T] = []
    for record in records:
        try:
            results += read(record)
        except (KeyError, TypeError, AttributeError, IndexError, RecursionError) as error:
            raise BrokenFile(
                record.place,
                f"a field is missing or has the wrong type ({error}). Check the record, or name "
                "its format with --format.",
            ) from None
    return results


def recognises(source: InputFile) -> bool:
    is_named = source.suffix in (".json", ".jsonl", ".ndjson")
    return is_named or bool(_START.match(source.text) or _PYTHON.match(source.text))


def read_records(source: InputFile) -> Iterator[Record]:
    """Yield the values of a JSONL file, or the items of an array."""
    values = list(_python_values(source) if _PYTHON.match(source.text) else _json_values(source))
    for line, value in values:
        items = _items(value) if len(values) == 1 or isinstance(value, list) else None
        for number, item in enumerate([value] if items is None else items, start=1):
            position = str(line) if items is None else f"record {number}"
            if items is not None and len(values) > 1:
                position = f"{line} ({position})"
            if (fields := as_fields(item)) is not None:
                yield Record(fields, source, position)
            elif item is not None:
                cause = f"expected one JSON object per document, not {item!r:.60}."
                raise BrokenFile(f"{source.place}:{position}", cause)


def as_fields(value: Any) -> dict[str, Any] | None:
    """A document is an object, or a pair as in spaCy v2: [text, {"entities": [...]}]."""
    if isinstance(value, list) and [*map(type, value[:3])] == [str, dict]:
        return {"text": value[0], **value[1]}
    return value if isinstance(value, dict) else None


def _items(value: Any) -> list[Any] | None:
    """RETURNS the documents of an array, which may stand in an object beside a project's facts."""
    if isinstance(value, list):
        return None if as_fields(value) else value
    if not isinstance(value, dict) or any(isinstance(value.get(key), str) for key in _TEXT_KEYS):
        return None
    for items in (items for items in value.values() if isinstance(items, list)):
        first = as_fields(next(filter(None, items), None)) or {}
        is_part = re.search("start|begin|offset", " ".join(first), re.IGNORECASE)  # of a text
        has_lists = any(isinstance(field, list) for field in first.values())
        if isinstance(first.get("text"), str) and has_lists and not is_part:
            return items
    return None


def _json_values(source: InputFile) -> Iterator[tuple[int, Any]]:
    """Yield each top-level value, after its line."""
    text, decode = source.text, json.JSONDecoder().raw_decode
    line, start, end = 1, 0, 0
    while match := _VALUE.search(text, end):
        line += text.count("\n", start, match.start()) or text.count("\r", start, match.start())
        start = match.start()
        try:
            value, end = decode(text, start)
        except (ValueError, RecursionError) as error:
            # An unclosed JSONL record is only noticed on the line after it.
            line = line if text.startswith('{"', start) else getattr(error, "lineno", line)
            fault = getattr(error, "msg", "it is nested too deep, or a number is too long")
            cause = f"this is not valid JSON ({fault}). Repair it, or export the file again."
            raise BrokenFile(f"{source.place}:{line}", cause) from None
        yield line, value


def _python_values(source: InputFile) -> Iterator[tuple[int, Any]]:
    """spaCy v2's TRAIN_DATA. It is parsed, and never run."""
    cure = "Save its data with json.dump()."
    if len(source.text) > limits.PYTHON_CHARS:
        limit = f"{limits.PYTHON_CHARS:,} characters"
        raise BrokenFile(source.place, f"this is a Python list of more than {limit}. {cure}")
    value = python_literal(_PYTHON.sub("", source.text[:2000], count=1) + source.text[2000:])
    if value is None:
        raise BrokenFile(source.place, f"this is Python, and not just one list. {cure}")
    yield 1, value


def python_literal(text: str) -> Any:
    """RETURNS the value as JSON would hold it, or None if the text is no literal."""
    try:
        return json.loads(json.dumps(ast.literal_eval(text.strip())))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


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

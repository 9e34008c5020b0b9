"""One document of the input, with its id and fields as values that every output can hold."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from spacy.tokens import Doc

SURROGATE = re.compile(r"[\ud800-\udfff]")
_MAX_DEPTH = 100  # which every JSON and msgpack reader can follow
_CHARS_PER_TOKEN = 6
FieldTypes = dict[str, set[type]]


@dataclass
class InputRow:
    file: str  # within the input
    line: int | None  # or the document's number in its file, from 1; None for a text file
    id: Any = None
    content: str | Doc = ""
    fields: dict[str, Any] = field(default_factory=dict)  # to carry into the output
    fault: str | None = None
    fault_of: str = "row"  # or "pipeline", or "machine"
    traceback: str | None = None

    @property
    def place(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"

    @property
    def text(self) -> str:
        return self.content if isinstance(self.content, str) else self.content.text

    def set_content(self, content: str | Doc) -> None:
        if isinstance(content, str) and (half := SURROGATE.search(content)):
            self.fault = f"the text has half a character, {half[0]!a}, at {half.start()}"
        else:
            self.content = content

    def as_error(self, *, is_secret: bool) -> dict[str, Any]:
        """is_secret: leave out the message, which may quote the text."""
        error = {"file": self.file, "line": self.line, "id": self.id, "cause": self.fault}
        error["fault_of"] = self.fault_of
        if is_secret:
            is_unread = self.fault_of == "row"
            cause = "the row cannot be read" if is_unread else str(self.fault).partition(":")[0]
            return error | {"cause": f"{cause}; another --format would say more"}
        return error | ({"traceback": self.traceback} if self.traceback else {})


def batches(
    rows: Iterable[InputRow], max_chars: int, max_rows: int = 0
) -> Iterator[list[InputRow]]:
    """A batch ends with the row that reaches either limit."""
    batch, n_chars = [], 0
    for row in rows:
        batch.append(row)
        n_chars += len(row.content) * (1 if isinstance(row.content, str) else _CHARS_PER_TOKEN)
        if n_chars >= max_chars or len(batch) == max_rows:
            yield batch
            batch, n_chars = [], 0
    if batch:
        yield batch


def field_types(rows: Iterable[InputRow], known: FieldTypes | None = None) -> FieldTypes:
    """RETURNS the types of each field's values, added to those that are known."""
    known = {} if known is None else known
    for name, value in (item for row in rows for item in row.fields.items()):
        is_huge = isinstance(value, int) and value.bit_length() > 53  # no float holds it
        known.setdefault(name, set()).add(str if is_huge else type(value))
    return known


def as_json(value: Any, depth: int = 0) -> Any:
    """NaN and infinity become None, and all else that JSON lacks, such as a date, becomes text."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        return {str(key): as_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple) and depth < _MAX_DEPTH:
        return [as_json(item, depth + 1) for item in value]
    return str(value)


def as_text(value: Any) -> str:
    """Half an emoji comes out as the JSON escape that it came in as."""
    is_object = isinstance(value, dict | list)
    text = json.dumps(value, ensure_ascii=False) if is_object else str(value)
    return text.encode(errors="backslashreplace").decode()

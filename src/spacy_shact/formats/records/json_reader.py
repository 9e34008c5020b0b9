"""The values of JSON, JSONL and Python literals, and JSONL to write."""

import ast
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..base.input_file import BrokenFile, InputFile
from .record import Unreadable

MAX_PYTHON_CHARS = 20_000_000  # of a file that is a Python list
SUFFIXES = (".json", ".jsonl", ".ndjson")
_START = re.compile(r'\s*+(\[\s*+)?\{\s*+"|\s*+\[\s*+(\[\s*+)?"([^"\\]|\\.)*+"\s*+,\s*+\{')
_PYTHON = re.compile(r"""\s*+(?:#.*+\s*+)*+(?:\w++\s*+=\s*+)?(?=\[\s*+(\(\s*+['"]|[\[{]\s*+'))""")
_VALUE = re.compile(r"[^\s\ufeff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_HEAD_CHARS, _HEAD_LINES = 2000, 10


def recognises(source: InputFile) -> bool:
    is_named = source.suffix in SUFFIXES
    return is_named or bool(_START.match(source.text) or _PYTHON.match(source.text))


def read_values(source: InputFile) -> Iterator[tuple[int, Any]]:
    """Yield each top-level value after its line, whatever the file's name says of its layout.

    JSONL is never held whole, and a broken line of it is `Unreadable` and takes no other along.
    """
    with source.open() as stream:
        # Bytes that the encoding lacks come as surrogates, so that only their line is lost.
        file = io.TextIOWrapper(stream, source.encoding, errors="surrogateescape")
        try:
            start = file.read(_HEAD_CHARS).removeprefix("\ufeff")
            if "\0" in start[:4]:  # UTF-16 or UTF-32
                raise source.wrong_encoding()
            if _PYTHON.match(start):
                yield 1, _python_list(source)
                return
            file.seek(0)
            lines = ((n, line) for n, line in enumerate(file, start=1) if _VALUE.search(line))
            head = list(islice(lines, _HEAD_LINES))
            if head and not _is_jsonl(source, [line.lstrip("\ufeff") for _, line in head]):
                yield from _whole_file(source)
                return
            for number, line in chain(head, lines):
                yield from ((number, value) for value in _line_values(line, source.encoding))
        except UnicodeError:
            raise source.wrong_encoding() from None


def _is_jsonl(source: InputFile, head: list[str]) -> bool:
    """Whether each line stands by itself, though the first may be broken."""

    def is_whole(line: str) -> bool:
        return not isinstance(_line_values(line, source.encoding)[0], Unreadable)

    first, *others = head
    if others and is_whole(first):
        return True
    if source.suffix == ".json" or first.lstrip().startswith("[") or first.strip() == "{":
        return False
    return not others or any(line.startswith("{") and is_whole(line) for line in others)


def _whole_file(source: InputFile) -> Iterator[tuple[int, Any]]:
    for line, value in _decode(source.text):
        if isinstance(value, Unreadable):
            raise BrokenFile(f"{source.place}:{line}", f"{value.cause}.")
        yield line, value


def _line_values(line: str, encoding: str) -> list[Any]:
    if not line.isascii() and _SURROGATE.search(line):
        return [Unreadable(f"this is not valid {encoding}; see --encoding")]
    values = [value for _, value in _decode(line)]
    return [value for value in values if isinstance(value, Unreadable)] or values or [None]


def _decode(text: str) -> Iterator[tuple[int, Any]]:
    """Yield each value after its line, up to the first that is `Unreadable`."""
    line, start, end = 1, 0, 0
    while match := _VALUE.search(text, end):
        line += text.count("\n", start, match.start()) or text.count("\r", start, match.start())
        start = match.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            # An unclosed JSONL record is only noticed on the line after it.
            line = line if text.startswith('{"', start) else getattr(error, "lineno", line)
            fault = getattr(error, "msg", "it is nested too deep")
            cure = "Repair it, or export the file again"
            yield line, Unreadable(f"this is not valid JSON ({fault}). {cure}")
            return
        yield line, value


def _integer(digits: str) -> int | str:
    """Python refuses thousands of digits, and one such id must not stop all other rows."""
    with suppress(ValueError):
        return int(digits)
    return digits


_DECODER = json.JSONDecoder(parse_int=_integer)


def _python_list(source: InputFile) -> Any:
    """spaCy v2's TRAIN_DATA. It is parsed, and never run."""
    text, cure = source.text, "Save its data with json.dump()."
    if len(text) > MAX_PYTHON_CHARS:
        limit = f"{MAX_PYTHON_CHARS:,} characters"
        raise BrokenFile(source.place, f"this is a Python list of more than {limit}. {cure}")
    value = python_literal(_PYTHON.sub("", text[:_HEAD_CHARS], count=1) + text[_HEAD_CHARS:])
    if value is None:
        raise BrokenFile(source.place, f"this is Python, and not just one list. {cure}")
    return value


def python_literal(text: str) -> Any:
    """RETURNS the value as JSON would hold it, or None if the text is no literal."""
    try:
        return json.loads(json.dumps(ast.literal_eval(text.strip())))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def write_records(path: Path, records: Iterable[dict[str, Any]], *, as_array: bool = False) -> None:
    # Half an emoji in an id comes out as the JSON escape that it came in as.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        file.write("[\n" if as_array else "")
        for i, record in enumerate(records):
            line = json.dumps(record, ensure_ascii=False)
            # Importers that use str.splitlines() would cut a record at these.
            line = re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", line)
            file.write(f",{line}\n" if as_array and i else f"{line}\n")
        file.write("]\n" if as_array else "")

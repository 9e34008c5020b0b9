"""The records of JSON and Parquet files, read so that a bad one takes no other with it.

`convert` holds a whole file in memory and stops at its first fault. A collection may be larger
than memory, and among millions of rows some are broken.
"""

import gzip
import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from ..errors import ShactError
from ..formats.base.input_file import BrokenFile
from .rows import SURROGATE

_PARQUET_BATCH = 256
Records = Iterator[tuple[int, Any]]  # each with its line, or its number from 1


@dataclass
class BadRecord:
    cause: str


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[TextIO]:
    """Bytes that the encoding lacks come as surrogates, so that only their line is lost."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding, errors="surrogateescape") as file:
            yield file
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise BrokenFile(path, f"it cannot be unpacked ({error}).") from None
    except UnicodeError:
        raise _wrong_encoding(path, encoding) from None


def _wrong_encoding(path: Path, encoding: str) -> BrokenFile:
    cure = "Name its encoding with --encoding, such as cp1252 or utf-16."
    return BrokenFile(path, f"the file is not valid {encoding}. {cure}")


def _json_records(path: Path, encoding: str, columns: Sequence[str]) -> Records:
    """Whatever its name, a file is one JSON value, such as an array, or one on each line."""
    with _opened(path, encoding) as file:
        lines = filter(None, (line.strip("\ufeff \t\n") for line in file))
        first, second = next(lines, ""), next(lines, "")
    if "\0" in first[:4]:  # UTF-16 or UTF-32
        raise _wrong_encoding(path, encoding)
    is_open = isinstance(_parsed(first, encoding), BadRecord)
    is_named = ".json" in map(str.lower, path.suffixes[-2:])
    # JSONL may begin with a bad row too, but then a whole object follows.
    is_jsonl = not is_named and isinstance(_parsed(second, encoding), dict) and first != "["
    with _opened(path, encoding) as file:
        if first.startswith(("[", "{")) and (not is_jsonl if is_open else not second):
            text = file.read().removeprefix("\ufeff")
            if not isinstance(whole := _parsed(text, encoding), BadRecord):
                yield from enumerate(whole if isinstance(whole, list) else [whole], start=1)
                return
            if is_named or first.startswith("[{") or first == "[":
                raise BrokenFile(path, f"{whole.cause}. Repair it, or export the file again.")
            file.seek(0)
        for number, line in enumerate(file, start=1):
            if line := line.removeprefix("\ufeff").strip():
                yield number, _parsed(line, encoding)


def _parsed(text: str, encoding: str) -> Any:
    if not text.isascii() and SURROGATE.search(text):
        return BadRecord(f"this is not valid {encoding}; see --encoding")
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        return BadRecord(f"this is not valid JSON: {error}")


def _integer(digits: str) -> int | str:
    """Python refuses thousands of digits, and one such id must not stop all other rows."""
    with suppress(ValueError):
        return int(digits)
    return digits


_DECODER = json.JSONDecoder(parse_int=_integer)


def _parquet_records(path: Path, encoding: str, columns: Sequence[str]) -> Records:
    """columns: all that are needed, if the table has them. Else the reader needs every one."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise ShactError("Parquet needs pyarrow. Install spacy-shact's 'parquet' extra.") from None
    try:
        table = pyarrow.parquet.ParquetFile(path)
        names = table.schema_arrow.names
        if set(columns) - {"id"} <= set(names):
            names = [name for name in names if name in columns]
        batches = table.iter_batches(_PARQUET_BATCH, columns=names)
        cells = (row for batch in batches for row in zip(*batch.columns, strict=True))
        for number, row in enumerate(cells, start=1):
            try:
                yield number, {name: cell.as_py() for name, cell in zip(names, row, strict=True)}
            except (ValueError, OverflowError) as error:  # such as bytes that are not UTF-8
                yield number, BadRecord(f"the row cannot be decoded: {error}")
    except pyarrow.ArrowInvalid as error:
        raise BrokenFile(path, f"this is not a whole Parquet file ({error}).") from None


STREAMS = {
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], _json_records),
    ".parquet": _parquet_records,
}

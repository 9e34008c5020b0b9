"""Cutting the input into shards. The same input always gives the same shards.

A .spacy file or a JSON array can only be read whole. It is read here, once, and each shard's
rows go to a small file of their own: a slice.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..formats.base.input_file import BrokenFile, read_text
from ..formats.spacy_files.docbin import load_docbin
from .docbins import DocBinSlicer
from .inputs import InputFile, Source, import_parquet
from .job import Shard

_MAX_SHARD_BYTES = 2**21  # so that long documents make smaller shards


def plan_shards(
    source: Source,
    files: list[InputFile],
    shard_size: int,
    slices: Path,
    is_done: Callable[[int], bool] = lambda _: False,
) -> list[Shard]:
    """slices: the folder for them. A shard that is done gets none."""
    plan = _Plan(source, shard_size, slices, is_done, [])
    texts = [file for file in files if file.kind == "text"]
    for first, _, n_rows in plan.runs(file.size for file in texts):
        plan.add("text", tuple(texts[first : first + n_rows]), n_rows)
    planners = {"json": _json, "jsonl": _jsonl, "parquet": _parquet, "spacy": _docbin}
    for file in files:
        if file.kind != "text":
            planners[file.kind](file, plan)
            file.check_unchanged()
    return plan.shards


@dataclass
class _Plan:
    source: Source
    shard_size: int
    slices: Path
    is_done: Callable[[int], bool]
    shards: list[Shard]

    def runs(self, sizes: Iterable[int]) -> Iterator[tuple[int, int, int]]:
        """Group rows by their sizes in bytes. Yield each group's first row, first byte and rows."""
        first_row = first_byte = n_rows = n_bytes = 0
        for size in sizes:
            n_rows, n_bytes = n_rows + 1, n_bytes + size
            if n_rows == self.shard_size or n_bytes >= _MAX_SHARD_BYTES:
                yield first_row, first_byte, n_rows
                first_row, first_byte = first_row + n_rows, first_byte + n_bytes
                n_rows = n_bytes = 0
        if n_rows:
            yield first_row, first_byte, n_rows

    def add(self, kind: str, files: tuple[InputFile, ...], n_rows: int, **place: Any) -> None:
        self.shards.append(Shard(len(self.shards), kind, files, n_rows, **place))

    def add_slices(
        self, file: InputFile, sizes: Iterable[int], to_bytes: Callable[[slice], bytes]
    ) -> None:
        self.slices.mkdir(parents=True, exist_ok=True)
        for first, _, n_rows in self.runs(sizes):
            path = self.slices / f"{len(self.shards):06}"
            if not self.is_done(len(self.shards)):
                path.write_bytes(to_bytes(slice(first, first + n_rows)))
            self.add(file.kind, (file,), n_rows, first_row=first, slice=path)


def _jsonl(file: InputFile, plan: _Plan) -> None:
    encoding = plan.source.encoding
    with file.path.open("rb") as lines:
        is_utf16 = lines.peek().startswith((b"\xff\xfe", b"\xfe\xff"))
        if is_utf16 or b"\n".decode(encoding, errors="ignore") != "\n":
            name = "utf-16" if is_utf16 else encoding
            raise BrokenFile(file.path, f"JSONL cannot be read as {name}. Save it as UTF-8.")
        if _is_array(file.path, encoding):
            raise BrokenFile(
                file.path,
                "this is one JSON array, and not one JSON object on each line. End its name in "
                ".json to read it as an array.",
            )
        for first_row, first_byte, n_rows in plan.runs(map(len, lines)):
            plan.add("jsonl", (file,), n_rows, first_row=first_row, seek=(first_byte,))


def _first_lines(path: Path, encoding: str) -> tuple[str, str]:
    """RETURNS the first two that are not blank."""
    with path.open("rb") as file:
        lines = (line.decode(encoding, errors="replace").strip("\ufeff \t\r\n") for line in file)
        filled = filter(None, lines)
        return next(filled, ""), next(filled, "")


def _is_whole(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _is_array(path: Path, encoding: str) -> bool:
    """JSONL may also begin with a bracket, as one bad row among good ones."""
    first, second = _first_lines(path, encoding)
    if not first.startswith("["):
        return False
    return not second or _is_whole(path.read_bytes().decode(encoding, "replace").lstrip("\ufeff"))


def _json(file: InputFile, plan: _Plan) -> None:
    first, second = _first_lines(file.path, plan.source.encoding)
    if not first or (second and _is_whole(first)):  # as Hugging Face's datasets name their JSONL
        _jsonl(file, plan)
        return
    text = read_text(file.path, plan.source.encoding)
    try:
        records = json.loads(text, parse_int=_integer)
        rows = [json.dumps(row) for row in (records if isinstance(records, list) else [records])]
    except (ValueError, RecursionError) as error:
        raise BrokenFile(file.path, f"this is not valid JSON: {error}") from None
    plan.add_slices(file, map(len, rows), lambda part: "\n".join(rows[part]).encode())


def _integer(digits: str) -> int | str:
    """Python refuses thousands of digits, and one such id must not stop all other rows."""
    try:
        return int(digits)
    except ValueError:
        return digits


def _parquet(file: InputFile, plan: _Plan) -> None:
    try:
        table = import_parquet().ParquetFile(file.path)
    except ValueError as error:
        raise BrokenFile(file.path, f"this is not a Parquet file ({error})") from None
    names = table.schema_arrow.names
    for flag, key in (("--text-key", plan.source.text_key), ("--id-key", plan.source.id_key)):
        if key is not None and key not in names:
            cure = f"Choose from {names} with {flag}."
            raise BrokenFile(file.path, f"there is no column {key!r}. {cure}")
    first_row = 0
    for group in range(table.num_row_groups):
        facts = table.metadata.row_group(group)
        sizes = (facts.total_byte_size // facts.num_rows for _ in range(facts.num_rows))
        for first, _, n_rows in plan.runs(sizes):
            plan.add("parquet", (file,), n_rows, first_row=first_row + first, seek=(group, first))
        first_row += facts.num_rows


def _docbin(file: InputFile, plan: _Plan) -> None:
    docbin = load_docbin(file.path)
    sizes = (6 * len(tokens) for tokens in docbin.tokens)  # bytes of text, roughly
    plan.add_slices(file, sizes, DocBinSlicer(docbin).to_bytes)

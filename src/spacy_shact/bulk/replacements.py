"""The table that leads back from placeholders, for `apply --replacements`.

It is JSONL, with a row for each document. Until a run ends, each shard's rows lie in a hidden
folder beside it. Only their owner can read either.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..atomic import discard, replacing
from ..errors import ShactError
from ..formats.records.json_reader import write_records
from ..outputs import Output, check_outputs


def check_table(table: Path, output: Path, inputs: Iterable[Path], *, is_resumed: bool) -> None:
    if table.is_relative_to(output):
        raise ShactError(
            "--replacements has the names that were masked, so it cannot lie in the output folder. "
            "Name a file elsewhere."
        )
    check_outputs([Output("--replacements", table, lambda _: is_resumed)], inputs)
    if not is_resumed:
        discard(_parts(table))  # another run's


def write_part(table: Path, shard: int, rows: Iterable[dict[str, Any]]) -> None:
    _parts(table).mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(_parts(table) / str(shard)) as draft:
        write_records(draft, ({**row, "shard": shard} for row in rows))


def gather_parts(table: Path) -> None:
    """Add them to the table, in place of any rows that it has of the same shards."""
    if not _parts(table).exists():
        return
    parts = {int(file.name): file for file in _parts(table).glob("[0-9]*")}
    with _private(table) as draft, draft.open("wb") as new:
        if table.exists():
            with table.open("rb") as old:
                new.writelines(line for line in old if json.loads(line)["shard"] not in parts)
        for shard in sorted(parts):
            new.write(parts[shard].read_bytes())
    discard(_parts(table))


def _parts(table: Path) -> Path:
    return table.with_name(f".{table.name[:200]}.parts")


@contextmanager
def _private(path: Path) -> Iterator[Path]:
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        yield draft

"""TACRED's layout, which is known only to be refused."""

from typing import Any, NoReturn

from ..base.options import Options
from .record import Record


def signature(fields: dict[str, Any]) -> str | None:
    return "subj_start" if {"subj_start", "obj_start"} <= fields.keys() else None


def read(records: list[Record], options: Options) -> NoReturn:
    raise records[0].not_understood(
        "this is TACRED's layout, which marks one pair of mentions on each record. A model would "
        "learn that a sentence's other mentions are none",
        "Use a corpus that marks all of them",
    )

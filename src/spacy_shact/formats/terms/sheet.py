"""What every kind of term list is brought to: rows, and which of their columns hold what."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...errors import ShactError
from ..base.table import TableRow

TermColumns = str | Mapping[str, str | int | Sequence[str | int]]
FLAG = "--term-columns"
USUAL_ORDER = ("term", "label", "id")
ROLES = (*USUAL_ORDER, "synonyms")
NO_COLUMNS = "none"  # as the flag's whole value: each line is one term
SEPARATORS = {"comma": ",", "semicolon": ";", "none": ""}
_NEXT_ROLE = re.compile(r",(?=\s*\w+\s*=)")  # a heading may hold a comma


@dataclass
class Sheet:
    place: str
    headings: list[str]  # none if there is no header
    head: list[TableRow]  # the first rows
    rows: Iterable[TableRow]  # all, to be read once
    columns: dict[str, list[int]]  # by role
    left_out: dict[str, list[int]] = field(default_factory=dict)  # rows' numbers, by the reason

    def leave_out(self, reason: str, number: int) -> None:
        self.left_out.setdefault(reason, []).append(number)

    def column(self, role: str) -> int | None:
        return next(iter(self.columns[role]), None)

    def name(self, column: int) -> str:
        """RETURNS what the flag calls the column."""
        return "".join(self.headings[column : column + 1]) or str(column + 1)


class NamedColumns(NamedTuple):
    """The value of the flag."""

    by_role: dict[str, list[str]]  # headings or numbers. With none, that role has no column.
    separator: str | None = None  # between the synonyms of a cell, besides bars and line breaks
    is_lines: bool = False

    @classmethod
    def parse(cls, columns: TermColumns | None) -> "NamedColumns":
        text = as_flag(columns) or ""
        if text.strip().lower() == NO_COLUMNS:
            return cls({}, is_lines=True)
        by_role: dict[str, list[str]] = {}
        for item in _NEXT_ROLE.split(text) if text else []:
            role, _, name = (part.strip() for part in item.partition("="))
            by_role.setdefault(role.lower(), []).extend([name] if name else [])
        separator = "".join(by_role.pop("separator", []))
        is_twice = any(len(names) > 1 for role, names in by_role.items() if role != "synonyms")
        if is_twice or by_role.keys() - set(ROLES) or len(SEPARATORS.get(separator, separator)) > 1:
            raise ShactError(
                f"{FLAG} is {text!r}. Write it as term=Name,label=Type,id=3,synonyms=Aliases, with "
                f"headings or numbers. Only synonyms may be repeated. A separator= between them is "
                f"one character, or one of {list(SEPARATORS)}."
            )
        return cls(by_role, SEPARATORS.get(separator, separator or None))


def as_flag(columns: TermColumns | None) -> str | None:
    """RETURNS the keyword's value as the flag has it, and a config."""
    if not isinstance(columns, Mapping):
        return None if columns is None else str(columns)
    return ",".join(
        f"{role}={'' if name is None else name}"
        for role, names in columns.items()
        for name in (names if isinstance(names, list | tuple) else [names])
    )

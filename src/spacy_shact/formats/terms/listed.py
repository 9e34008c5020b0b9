"""A term list as values: from JSON or Parquet, or in memory. spaCy's patterns are such values."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

from ..base.input_file import BrokenFile
from ..base.mention import as_text
from ..base.table import TableRow
from ..records.record import Unreadable
from .choose_columns import choose_columns, find_header
from .sheet import NamedColumns, Sheet

_HEAD_ROWS = 500
_WORD_ATTRIBUTES = ("ORTH", "TEXT", "LOWER", "NORM", "LEMMA")
_MAX_SPELLINGS = 1_000  # of one pattern


def read(items: Sequence[tuple[int, Any]], place: str, named: NamedColumns) -> Sheet:
    """items: numbered strings and lists, or else objects."""
    items = [(number, value) for number, value in items if value not in (None, [])]
    objects = [value for _, value in items if isinstance(value, dict)]
    headings = list(dict.fromkeys(key for value in objects for key in value))
    rows, no_words = [], []
    for number, value in items:
        if isinstance(value, Unreadable):
            raise BrokenFile(f"{place}:{number}", f"{value.cause}.")
        if objects and not isinstance(value, dict):
            raise BrokenFile(
                f"{place}:{number}",
                f"{value!r:.60} stands among objects. Give it their keys: {headings[:9]}.",
            )
        if objects and isinstance(value.get("pattern"), list):
            value = {**value, "pattern": _spellings(value["pattern"])}
            no_words += [] if value["pattern"] else [number]
        if objects:
            value = [value.get(heading) for heading in headings]
        cells = value if isinstance(value, list) else [value]
        rows.append(TableRow(number, [_text(cell) for cell in cells]))
    if headings == [str(i) for i in range(len(headings))]:  # a DataFrame's, if it was given none
        headings = []
    has_cells = any(len(row.cells) > 1 for row in rows[:_HEAD_ROWS])
    if not headings and has_cells and (header := find_header(rows[:_HEAD_ROWS], named)):
        headings, rows = header.cells, [row for row in rows if row.line > header.line]
    head = rows[:_HEAD_ROWS]
    sheet = Sheet(place, headings, head, rows, choose_columns(headings, head, named, place))
    for number in no_words:
        sheet.leave_out("pattern that is no run of words (use it in spaCy's span_ruler)", number)
    return sheet


def _text(cell: Any) -> str:
    if isinstance(cell, list):  # the last bar shows that even one name is no list with semicolons
        return "".join(f"{_text(name)}|" for name in cell)
    is_missing = cell is None or (isinstance(cell, float) and math.isnan(cell))
    return "" if is_missing else as_text(cell).strip()


def asks_for_more_than_words(row: Any) -> bool:
    pattern = row.get("pattern") if isinstance(row, dict) else None
    return isinstance(pattern, list) and not _spellings(pattern)


def _spellings(pattern: list[Any]) -> list[str]:
    """RETURNS the texts that a token pattern stands for, or none if it asks for more than words."""
    if not any(isinstance(token, dict) for token in pattern):
        return pattern
    choices = [_words(token) for token in pattern]
    if math.prod(map(len, choices)) > _MAX_SPELLINGS:
        return []
    return [" ".join(words) for words in product(*choices)]


def _words(token: Any) -> list[str]:
    """RETURNS the words that one token of a pattern can be, and "" if it is optional."""
    asked = {key.upper(): value for key, value in token.items()} if isinstance(token, dict) else {}
    operator = asked.pop("OP", "1")
    if asked in ({"IS_PUNCT": True}, {"IS_SPACE": True}):  # which a term's matches ignore
        return [""]
    if len(asked) != 1 or operator not in ("1", "?"):
        return []
    ((attribute, value),) = asked.items()
    if isinstance(value, dict) and [key.upper() for key in value] == ["IN"]:
        (value,) = value.values()
    words = value if isinstance(value, list) else [value]
    if attribute not in _WORD_ATTRIBUTES or not all(isinstance(word, str) for word in words):
        return []
    return [*words, ""] if operator == "?" else words

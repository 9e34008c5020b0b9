"""Opening a table: its delimiter, its quoting and its rows. Readers say what the cells mean."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

from .input_file import BrokenFile

SPACES = " "  # as a delimiter: any run of spaces and tabs
MAX_COLUMNS = 1_000
_BLANKS = " \t"
_HEAD_ROWS, _HEAD_CHARS = 500, 1_000_000
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_EXCEL_HINT = re.compile(r"sep=([\t;,|])[\r\n]")
_PADDED = re.compile(r"\S *[,;|] ")
# A quotation mark. If it starts a cell of a tab file, with that cell's content as CSV quotes it.
_QUOTE = re.compile(r'"(?:(?<![^\t\r\n]")((?:[^"]|"")*+)" *+(?![^\t\r\n]))?')


class TableRow(NamedTuple):
    line: int  # on which it starts, from 1
    cells: list[str]  # without empty ones at the end, so a blank row has none
    text: str = ""  # of that line

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass
class Table:
    text: str
    place: str
    delimiter: str
    is_multiline: bool  # whether a quoted cell may have line breaks

    @cached_property
    def head(self) -> list[TableRow]:
        """The first rows that are not blank. A broken row ends them: `rows` names it."""
        head, n_chars = [], 0
        with suppress(BrokenFile):
            for row in islice((row for row in self.rows() if row.cells), _HEAD_ROWS):
                head.append(row)
                if (n_chars := n_chars + len(row.text)) > _HEAD_CHARS and len(head) > 2:
                    break
        return head

    def rows(self, *, keep_spaces: bool = False) -> Iterator[TableRow]:
        """Yield every row. keep_spaces: around a cell, for texts whose offsets count them."""
        lines = enumerate((match[0] for match in _LINE.finditer(self.text)), start=1)
        is_preamble = True  # comments above the table are prose, in which quotes mean nothing
        for number, line in islice(lines, bool(_EXCEL_HINT.match(self.text)), None):
            text = line.rstrip("\r\n")
            is_preamble = is_preamble and text[:2] in ("# ", "#")
            if self.delimiter == SPACES:
                cells = re.split(f"[{_BLANKS}]+", text.strip(_BLANKS), maxsplit=MAX_COLUMNS)
            elif '"' not in text or not self._is_quoted:
                cells = text.split(self.delimiter, MAX_COLUMNS)
            elif self.is_multiline and not is_preamble:
                further = (line for _, line in lines)
                cells = self._unquote_lines(chain([line], further), number, keep_spaces)
            else:
                cells = self._unquote([text], keep_spaces)
            while cells and not cells[-1].strip():
                cells.pop()
            yield TableRow(
                number, cells if keep_spaces else [c.strip(_BLANKS) for c in cells], text
            )

    def _unquote_lines(self, lines: Iterable[str], number: int, keep_spaces: bool) -> list[str]:
        """A row that outlasts its line must be quoted to the letter, or it would swallow others."""
        taken: list[str] = []

        def take() -> Iterator[str]:
            for line in chain(lines, ["\n"]):  # an open quote on the last line takes this one
                taken.append(line)
                yield line

        cells = self._unquote(take(), keep_spaces)
        try:
            return self._unquote(taken, keep_spaces, strict=True) if len(taken) > 1 else cells
        except csv.Error:
            cause = 'a quotation mark is not closed. Close it, and write one inside a cell as "".'
            raise BrokenFile(f"{self.place}:{number}", cause) from None

    def _unquote(self, lines: Iterable[str], keep_spaces: bool, strict: bool = False) -> list[str]:
        rows = csv.reader(
            lines, delimiter=self.delimiter, skipinitialspace=not keep_spaces, strict=strict
        )
        limit = csv.field_size_limit(2**31 - 1)  # it holds for the whole process
        try:
            return next(rows)
        finally:
            csv.field_size_limit(limit)

    @cached_property
    def _is_quoted(self) -> bool:
        """Most tab files have no quoting: there a quotation mark is text, such as a token. So one
        counts as quoted only if a CSV writer could have written every mark, and had cause to."""
        if self.delimiter != "\t":
            return True
        found = list(islice(_QUOTE.finditer(self.text), 10_000))
        cells = [match[1] for match in found]
        if None in cells:
            return False
        # Two tokens that are quotation marks look like one cell, with all that lies between them.
        spanning = {
            c for c in cells if c.startswith("\t") or ("\t" in c and re.search("[\r\n]", c))
        }
        if any('""' in cell for cell in cells if cell not in spanning):
            return True
        quotes_all = any(self.text[a.end() : b.start()] == "\t" for a, b in pairwise(found))
        return not spanning and (quotes_all or any(re.search(r"[\s,;]", cell) for cell in cells))


def open_table(
    text: str, place: object, fit: Callable[[Table], Any], *, has_token_rows: bool = False
) -> Table:
    """Choose the delimiter that `fit` rates highest. Of equals, take tabs if most rows have
    them, or else the one that gives most rows the same number of cells.

    fit: how much of what the caller looks for, such as tags or a header, is in a table's `head`.
    has_token_rows: as in CoNLL's files, spaces may be the delimiter, and each line is a row.
    """
    delimiters = ["\t", ";", ",", "|"]
    if hint := _EXCEL_HINT.match(text):
        delimiters = [hint[1]]
    elif has_token_rows:
        lines = [match[0] for match in islice(_LINE.finditer(text), _HEAD_ROWS) if match[0].strip()]
        # In `Ada, B-PER` the space only pads the comma.
        if 2 * sum(bool(_PADDED.search(line[:1000])) for line in lines) <= len(lines):
            delimiters.insert(1, SPACES)
        else:
            delimiters.append(SPACES)
    tables = [Table(text, str(place), d, is_multiline=not has_token_rows) for d in delimiters]

    def rank(table: Table) -> tuple[Any, bool, int]:
        rows = [row for row in table.head if not row.text.startswith("#")]
        has_tabs = table.delimiter == "\t" and 2 * sum(len(r.cells) > 1 for r in rows) > len(rows)
        return fit(table), has_tabs, n_of_one_width(rows)

    return max(tables, key=rank)


def n_of_one_width(rows: Iterable[TableRow]) -> int:
    """RETURNS how many rows have the commonest number of cells, of those that have several."""
    return max(Counter(len(row.cells) for row in rows if len(row.cells) > 1).values(), default=0)


def find_column(flag: str, name: str, headings: Sequence[str], width: int, place: str) -> int:
    """RETURNS the index of the column that a flag names, by its heading or its number from 1."""
    folded = [heading.casefold() for heading in headings]
    if name.casefold() in folded:
        return folded.index(name.casefold())
    if name.isdecimal() and 1 <= int(name) <= width:
        return int(name) - 1
    choices = f"numbers from 1 to {width}" + (f", or {list(headings)[:50]}" if headings else "")
    raise BrokenFile(place, f"{flag} names {name!r}, but the file's columns are {choices}.")


def check_width(row: TableRow, width: int, place: str) -> None:
    if len(row.cells) > width:
        raise BrokenFile(
            f"{place}:{row.line}",
            f"the row has a cell too many: the table has {width} columns. Put quotation marks "
            "around a cell that holds the delimiter.",
        )

"""A term list as CSV or TSV, or with one term on each line."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile

from ..base.input_file import BrokenFile, InputFile
from ..base.table import MAX_COLUMNS, Table, TableRow, check_width, open_table
from .choose_columns import choose_columns, find_header
from .sheet import FLAG, NO_COLUMNS, USUAL_ORDER, NamedColumns, Sheet

_COMMENT = re.compile(r"#+( |$)")
# The commas of "Anemia, Hemolytic" and "1,2-propanediol" are not like this one.
_BARE_COMMA = re.compile(r",(?!\s|(?<=\d,)\d)")


def read(source: InputFile, named: NamedColumns) -> Sheet:
    def header_of(table: Table) -> TableRow | None:
        return find_header(table.head, named)

    def n_headings(table: Table) -> int:
        return len(header.cells) - 1 if (header := header_of(table)) else 0

    place = source.place
    table = open_table(source.text, place, n_headings)
    if named.is_lines or not (n_headings(table) or _has_columns(table, source.suffix, named)):
        table = Table(source.text, place, "\t", is_multiline=True)  # no term holds a tab
    header = header_of(table)
    headings = header.cells if header else []
    head = list(_body(table.head, header))
    titles = []
    if not header and 2 * sum(len(row.cells) > 1 for row in head) > len(head):
        titles = list(takewhile(lambda row: len(row.cells) == 1, head))
    sample = head[len(titles) :]
    sheet = Sheet(place, headings, sample, [], choose_columns(headings, sample, named, place))
    for row in titles:
        sheet.leave_out("title above the table", row.line)
    width = len(headings) or (MAX_COLUMNS if named.by_role else len(USUAL_ORDER))
    sheet.rows = _checked(islice(_body(table.rows(), header), len(titles), None), sheet, width)
    return sheet


def _body(rows: Iterable[TableRow], header: TableRow | None) -> Iterator[TableRow]:
    """Without comments, or the header where two files were joined."""
    for row in rows:
        is_below = not header or (row.line > header.line and row.cells != header.cells)
        if row.cells and is_below and not _COMMENT.match(row.cells[0]):
            yield row


def _has_columns(table: Table, suffix: str, named: NamedColumns) -> bool:
    """For a file with no header: whether its delimiter parts cells, or only stands in terms."""
    rows = list(_body(table.head, None))
    split = [row for row in rows if len(row.cells) > 1]
    if 2 * len(split) <= len(rows):
        return False
    if named.by_role or table.delimiter != "," or any(_BARE_COMMA.search(r.text) for r in split):
        return True
    do_labels_repeat = 2 * len({row.cells[1] for row in split}) <= len(split)
    if len(split) < len(rows) and not do_labels_repeat:
        return False
    if len(split) == len(rows) and do_labels_repeat and suffix == ".csv":
        return True
    raise BrokenFile(
        f"{table.place}:{split[0].line}",
        f"{split[0].text[:80]!r} may be one term, or a term and its label. For one term on each "
        f"line pass {FLAG} {NO_COLUMNS}, or else {FLAG} term=1,label=2.",
    )


def _checked(rows: Iterable[TableRow], sheet: Sheet, width: int) -> Iterator[TableRow]:
    """A term that holds the delimiter, and is not quoted, pushes all its cells to the right."""
    label, kb_id = sheet.column("label"), sheet.column("id")
    labels = {text for row in sheet.head if (text := row.cell(label)).isalpha()}
    for row in rows:
        has_label_for_id = row.cell(kb_id) in labels and row.cell(kb_id) != row.cell(label)
        check_width(row, len(row.cells) - 1 if has_label_for_id else width, sheet.place)
        yield row

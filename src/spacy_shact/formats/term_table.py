"""Reading a term list: a CSV or TSV file of term, label and, if known, id."""

import csv
import gzip
import io
import re
import unicodedata
import zlib
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

from spacy.util import registry

from ..errors import ShactError
from ..pipeline.terms.term_list import Term, TermList
from .base.input_file import BrokenFile, decode

READER = "spacy-shact.Terms.v1"
MAX_TERMS, MAX_BYTES, MAX_LABELS = 1_000_000, 200_000_000, 1_000
_HEAD = 200  # rows in which the layout is looked for
# A heading may have a word before these, as in "DiseaseName". The best come first.
_HEADINGS = {
    "term": "term pattern phrase name text string str mention synonym alias keyword word entity",
    "label": "label type category class tag kind",
    "id": "id cui qid identifier code uri curie",
}
_WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[^\W_]+")
_NO_VALUE = {"", "-", "--", "?", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "nan", "NaN"}
_COMMENT = re.compile(r"#+( |$)")
_ID = re.compile(r"\S{0,60}\d{3}\S{0,20}")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+")
_CURE = "Give the table a header with the columns term, label and, if known, id."

Row = tuple[int, list[str]]  # with its line


@dataclass
class _Layout:
    term: int = 0
    label: int | None = 1
    id: int | None = 2
    synonyms: int | None = None  # a column that lists more terms
    header: Row | None = None


@registry.readers(READER)
def build_terms_v1(*, path: str | None, encoding: str = "utf-8") -> TermList | None:
    return None if path is None else read_terms(Path(path), encoding)


def read_terms(path: Path, encoding: str = "utf-8") -> TermList:
    text = _read(path, encoding)
    delimiter = _delimiter(text, path)
    rows = list(islice(_rows(text, delimiter, path), MAX_TERMS + _HEAD))
    layout = _find_header(rows) or _without_header(rows, path)
    terms = list(_terms(rows, layout, path))
    if len(terms) > MAX_TERMS:
        raise _too_large(path)
    if len({term.label for term in terms}) > MAX_LABELS:
        raise BrokenFile(path, f"the list has over {MAX_LABELS:,} labels. Are those ids? {_CURE}")
    if not (found := TermList.of(terms)):
        raise BrokenFile(path, f"the file has no terms. {_CURE}")
    return found


def _too_large(path: Path) -> BrokenFile:
    return BrokenFile(
        path,
        f"a term list can have {MAX_TERMS:,} terms and {MAX_BYTES:,} bytes. Keep the terms of "
        "your domain, or link to the whole with spaCy's entity_linker.",
    )


def _read(path: Path, encoding: str) -> str:
    if not path.is_file():
        raise ShactError(f"There is no file '{path}'. Name a CSV or TSV file of terms.")
    with path.open("rb") as file:
        is_packed = file.peek(2).startswith(b"\x1f\x8b")
        try:
            data = (gzip.GzipFile(fileobj=file) if is_packed else file).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise BrokenFile(path, f"the file is damaged ({error}). Copy it again.") from None
    if len(data) > MAX_BYTES:
        raise _too_large(path)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1")):
        raise BrokenFile(path, "this is a workbook or an archive. Save the table as CSV or TSV.")
    text = decode(data, encoding, path)
    if "\0" in text:
        raise BrokenFile(path, f"this is no {encoding} text. Try --encoding utf-16.")
    if re.match(r'\s*[\[{]\s*["{]', text):
        raise BrokenFile(path, f"this is JSON. Save the terms as CSV or TSV. {_CURE}")
    return unicodedata.normalize("NFC", text)


def _delimiter(text: str, path: Path) -> str:
    """The one that gives a header, or else several cells on most rows. Terms hold commas."""
    heads: dict[str, list[Row]] = {delimiter: [] for delimiter in "\t;,|"}
    for delimiter, rows in heads.items():
        with suppress(BrokenFile):  # it is raised again if this is the one
            rows.extend(islice(_rows(text, delimiter, path), _HEAD))
    headed = {d: found.header for d, rows in heads.items() if (found := _find_header(rows))}
    if headed:
        return max(headed, key=lambda delimiter: len(headed[delimiter][1]))  # type: ignore[index]
    for delimiter, rows in heads.items():
        if 2 * sum(len(cells) > 1 for _, cells in rows) > len(rows):
            return delimiter
    return "\t"


def _rows(text: str, delimiter: str, path: Path) -> Iterator[Row]:
    """Without blank rows. Where the quoting is not in order, a tab file is taken to have none,
    and in another no cell may outlast its line."""

    def reader(**options: Any) -> Any:
        lines = io.StringIO(text, newline="")
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, **options)

    is_in_order = True
    try:
        deque(reader(strict=True) if '"' in text else (), maxlen=0)
    except csv.Error:
        is_in_order = False
    is_raw = delimiter == "\t" and not is_in_order
    rows, line = reader(quoting=csv.QUOTE_NONE if is_raw else csv.QUOTE_MINIMAL), 1
    try:
        for cells in rows:
            if rows.line_num > line and not is_in_order:
                raise csv.Error("a quotation mark is not closed")
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = rows.line_num + 1
    except csv.Error as error:
        raise BrokenFile(f"{path}:{line}", f"{error}. Mend that row.") from None


def _column(headings: list[list[str]], role: str) -> int | None:
    for may_have_more_words in (False, True):
        for name in _HEADINGS[role].split():
            for column, words in enumerate(headings):
                if (
                    words[-1:] in ([name], [f"{name}s"])
                    and len(words) <= 1 + 2 * may_have_more_words
                ):
                    return column
    return None


def _find_header(rows: list[Row]) -> _Layout | None:
    """It names the terms' column and another, unless the table has only one."""
    for number, (line, cells) in enumerate(rows[:_HEAD]):
        headings = [
            [word.lower() for word in _WORD.findall(re.sub(r"\(.*\)", "", cell[:80]))]
            for cell in cells
        ]
        term, label, kb_id = (_column(headings, role) for role in _HEADINGS)
        if term is None and kb_id is not None and label is not None and "label" in headings[label]:
            term = label  # ontologies call a concept's name its label
            label = _column([[] if i == term else h for i, h in enumerate(headings)], "label")
        if term is None:
            continue
        is_alone = label is None and kb_id is None
        if is_alone and (number or len(cells) > 1 or len(headings[0]) > 1):
            continue
        # In "Lyme disease type,CLASS" these are a term and its label, which other rows have too.
        if label is not None and any(
            c[label : label + 1] == [cells[label]] and c != cells for _, c in rows[:_HEAD]
        ):
            continue
        lists = (
            i for i, h in enumerate(headings) if h in (["synonyms"], ["aliases"]) and i != term
        )
        return _Layout(term, label, kb_id, next(lists, None), (line, cells))
    return None


def _without_header(rows: list[Row], path: Path) -> _Layout:
    """The columns are term, label and id, if the second has the fewest different values."""
    full = [cells for _, cells in rows if any(cells[1:])]
    sizes = [len({tuple(cells[column : column + 1]) for cells in full}) for column in (0, 1)]
    n_ids = sum(any(map(_ID.fullmatch, cells[:2])) for cells in full)
    has_ids = 2 * n_ids >= len(full) > 0
    if sizes[1] > sizes[0] or has_ids or (len(full) > 20 and 2 * sizes[1] > len(full)):
        raise BrokenFile(path, f"the first columns do not look like terms and labels. {_CURE}")
    return _Layout()


def _terms(rows: list[Row], layout: _Layout, path: Path) -> Iterator[Term]:
    line_of_header, header = layout.header or (0, [])
    rows = [row for row in rows if row[0] > line_of_header and row[1] != header]
    rows = [row for row in rows if not _COMMENT.match(row[1][0])]
    widths = Counter(len(cells) for _, cells in rows)
    width = len(header) or max(widths, key=widths.__getitem__, default=0)
    if not header and width > 1:  # a title stands alone in the first rows
        rows = list(dropwhile(lambda row: not any(row[1][1:]), rows)) or rows
    columns = layout.term, layout.label, layout.id, layout.synonyms
    table = [
        [cells[c] if c is not None and c < len(cells) else "" for c in columns] for _, cells in rows
    ]
    spelled = _usual_spellings(Counter(label for _, label, _, _ in table))
    labels = {label for label in spelled if not label.isdigit()}
    for (line, cells), (text, label, kb_id, more) in zip(rows, table, strict=True):
        # With no header, a row may be longer than most because only it has an id.
        if any(cells[width if header else max(width, 3) :]) or (kb_id != label and kb_id in labels):
            raise BrokenFile(
                f"{path}:{line}",
                "the row has a cell too many. Put quotation marks around a term that holds the "
                "separator.",
            )
        if _ROUNDED.fullmatch(kb_id):
            raise BrokenFile(
                f"{path}:{line}",
                f"a spreadsheet has rounded the id to {kb_id}. Format that column as text.",
            )
        label = spelled.get(label, "")
        for name in [text, *re.split(r"[|;]", more)] if more else [text]:
            yield Term(" ".join(name.split()), label, "" if kb_id in _NO_VALUE else kb_id)


def _usual_spellings(labels: Counter[str]) -> dict[str, str]:
    usual: dict[str, str] = {}
    return {
        label: usual.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        for label, _ in labels.most_common()
        if label not in _NO_VALUE
    }

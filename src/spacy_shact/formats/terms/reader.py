"""Reading a term list, from a file or from rows in memory."""

import json
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from spacy.util import registry

from ...errors import ShactError
from ...pipeline.terms.term_list import Term, TermList
from ..base.input_file import BrokenFile, InputFile
from ..base.mention import concept_id
from ..base.table import TableRow
from ..records import frames, json_reader
from ..records.csv_reader import cell_value
from . import delimited, listed, obo
from .sheet import FLAG, NamedColumns, Sheet, TermColumns

READER = "spacy-shact.Terms.v1"
MAX_TERMS, MAX_BYTES, MAX_LABELS = 1_000_000, 200_000_000, 1_000
_MAX_LINE = 10 * MAX_TERMS  # bytes in one, and lines in all
TermSource = str | os.PathLike[str] | Iterable[Any]

_NO_VALUE = {"", "-", "--", "?", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "nan", "NaN"}
_SAVED_LIST = ("['", '["', "[]")  # how a cell starts in which pandas has saved a list
_ONE_SYNONYM = re.compile(r"(synonym|alias)[ _]?\d*$", re.IGNORECASE)  # mostly, in such a column
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+")
# By heading, the values that withdraw a row: in ontologies, in SNOMED CT and in Prodigy's answers.
_WITHDRAWN = {
    **dict.fromkeys(("obsolete", "is_obsolete", "deprecated"), ("true", "yes", "1")),
    "status": ("obsolete", "deprecated"),
    "active": ("false", "no", "0"),
    "answer": ("reject", "ignore"),
}


class TermReport(NamedTuple):
    terms: TermList
    notes: list[str]  # for the user: which columns were taken, and what was left out


@registry.readers(READER)
def build_terms_v1(
    *, path: str | None, encoding: str = "utf-8", columns: str | None = None
) -> TermList | None:
    """path: None in the config of a saved pipeline, whose component holds the list."""
    return None if path is None else read_terms(path, encoding, columns).terms


def read_terms(
    source: TermSource, encoding: str = "utf-8", columns: TermColumns | None = None
) -> TermReport:
    """source: a file, or rows: strings, tuples, dicts, a DataFrame or a Dataset."""
    named = NamedColumns.parse(columns)
    if isinstance(source, str | os.PathLike):
        sheet = _open_file(Path(source), encoding, named)
    else:
        sheet = _open_values(enumerate(term_rows(source), start=1), "terms", named)
    reader = _RowReader(sheet, named.separator)
    terms = list(islice(reader.terms(sheet.rows), MAX_TERMS + 1))
    if len(terms) > MAX_TERMS:
        raise _too_large(sheet.place)
    spellings = _usual_spellings(Counter(term.label for term in terms))
    if len(set(spellings.values())) > MAX_LABELS:
        raise BrokenFile(
            sheet.place,
            f"the column {sheet.name(sheet.columns['label'][0])!r} has over {MAX_LABELS:,} labels. "
            f"Name the right one with {FLAG} label=..., or none with label=.",
        )
    found = TermList.of(Term(text, spellings[label], kb_id) for text, label, kb_id in terms)
    if not found:
        raise BrokenFile(sheet.place, " ".join(["the list has no terms.", *reader.left_out()]))
    return TermReport(found, [*reader.describe(), *reader.left_out()])


def term_rows(rows: Iterable[Any]) -> list[Any]:
    """RETURNS rows in memory as JSON would hold them."""
    if isinstance(rows, dict) or not isinstance(rows, Iterable):
        raise ShactError(
            f"`terms` is a {type(rows).__name__}. Pass a path, or rows such as "
            "[('gout', 'Disease', 'D006073')] or [{'term': 'gout', 'label': 'Disease'}]."
        )
    if isinstance(rows, set | frozenset):  # whose order differs from run to run
        rows = sorted(rows, key=str)
    plain = list(islice(frames.rows_in_memory(rows), MAX_TERMS + 1))
    return json.loads(json.dumps(plain, default=str))  # such as dates, or spaCy's spans


def read_patterns(source: TermSource, encoding: str = "utf-8") -> tuple[list[dict], bool]:
    """RETURNS spaCy's token patterns that a list cannot hold, and whether there are other rows."""
    if not isinstance(source, str | os.PathLike):
        rows = term_rows(source)
    elif (path := Path(source)).suffix.lower() in json_reader.SUFFIXES and path.is_file():
        file = InputFile(str(path), PurePosixPath(path.name), path, encoding)
        rows = [value for _, value in _json_items(file)]
    else:
        return [], True
    patterns = list(filter(listed.asks_for_more_than_words, rows))
    return patterns, not patterns or len(patterns) < len(rows)


def _too_large(place: object) -> BrokenFile:
    return BrokenFile(
        place,
        f"a term list can have {MAX_TERMS:,} terms, synonyms included, and {MAX_BYTES:,} bytes. "
        "Keep the terms of your domain, or link to the whole with spaCy's entity_linker.",
    )


def _open_file(path: Path, encoding: str, named: NamedColumns) -> Sheet:
    if not path.is_file():
        raise ShactError(f"There is no file '{path}'. Name a file of terms, such as a CSV.")
    source = InputFile(str(path), PurePosixPath(path.name), path, encoding)
    with source.open() as file:
        source.content = file.read(MAX_BYTES + 1)
    if len(source.data) > MAX_BYTES:
        raise _too_large(path)
    if frames.is_parquet(source):
        return _open_values(enumerate(frames.parquet_rows(source), start=1), source.place, named)
    if source.data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise BrokenFile(path, "this is a workbook or an archive. Save the table as CSV or TSV.")
    if "\0" in source.text:
        raise source.wrong_encoding()
    if re.match(r"\s*(<\?xml|<rdf:|@prefix|Prefix\()", source.text) or source.suffix == ".owl":
        raise BrokenFile(path, "this is XML or RDF. Download the vocabulary as OBO or as a table.")
    if obo.recognises(source):
        if source.text.count("\nname:") + source.text.count("\nsynonym:") > MAX_TERMS:
            raise _too_large(path)
        return obo.read(source, named)
    if source.suffix in json_reader.SUFFIXES or re.match(r'\s*[\[{]\s*["{\[]', source.text):
        return _open_values(_json_items(source), source.place, named)
    # One row can pass the limit by itself, and finding its cells would take long.
    has_many_lines = source.data.count(b"\n") > _MAX_LINE
    if has_many_lines or max(map(len, source.data.splitlines()), default=0) > _MAX_LINE:
        raise _too_large(path)
    return delimited.read(source, named)


def _json_items(source: InputFile) -> list[tuple[int, Any]]:
    """RETURNS the lines of JSONL, or the items of one array."""
    items = list(islice(json_reader.read_values(source), MAX_TERMS + 1))
    if len(items) == 1 and isinstance(array := items[0][1], list):
        is_one_row = source.suffix == ".jsonl" and not any(isinstance(x, dict) for x in array)
        return items if is_one_row else list(enumerate(array, start=1))
    return items


def _open_values(items: Iterable[tuple[int, Any]], place: str, named: NamedColumns) -> Sheet:
    items = list(islice(items, MAX_TERMS + 1))
    if len(items) > MAX_TERMS:
        raise _too_large(place)
    return listed.read(items, place, named)


class _RowReader:
    """From a sheet's rows to terms, and what to tell the user of that."""

    def __init__(self, sheet: Sheet, separator: str | None) -> None:
        self.sheet = sheet
        self.label, self.id = sheet.column("label"), sheet.column("id")
        self.separators = dict.fromkeys(sheet.columns["term"], re.compile("[|]"))
        for column in sheet.columns["synonyms"]:
            further = self._separator(column) if separator is None else separator
            self.separators[column] = re.compile(f"[|\r\n{re.escape(further)}]")
        self.withdrawals = {
            column: _WITHDRAWN[heading.lower()]
            for column, heading in enumerate(sheet.headings)
            if heading.lower() in _WITHDRAWN
        }

    def terms(self, rows: Iterable[TableRow]) -> Iterator[Term]:
        for row in rows:
            if self._is_withdrawn(row):
                self.sheet.leave_out("row that is marked as obsolete or rejected", row.line)
                continue
            label, kb_id = _one_value(row.cell(self.label)), concept_id(row.cell(self.id))
            if _ROUNDED.fullmatch(kb_id):
                raise BrokenFile(
                    f"{self.sheet.place}:{row.line}",
                    f"a spreadsheet has rounded the id to {kb_id}. Format that column as text.",
                )
            yield from (Term(name, label, kb_id) for name in self._names(row))

    def _is_withdrawn(self, row: TableRow) -> bool:
        return any(row.cell(c).lower() in values for c, values in self.withdrawals.items())

    def _names(self, row: TableRow) -> Iterator[str]:
        for column, separator in self.separators.items():
            is_term, cell = column in self.sheet.columns["term"], row.cell(column)
            if cell.startswith(_SAVED_LIST):
                value = cell_value(cell, f"{self.sheet.place}:{row.line}")
                names = list(map(str, value)) if isinstance(value, list) else [cell]
            else:
                names = separator.split(cell)
            for name in names:
                name = unicodedata.normalize("NFC", " ".join(name.split()))
                if name and (is_term or name not in _NO_VALUE):  # "NA" can be a term
                    yield name

    def _separator(self, column: int) -> str:
        """Bars and line breaks always part synonyms. A semicolon or a comma may be in a name."""
        heading, cells = self.sheet.name(column), [row.cell(column) for row in self.sheet.head]
        cells = [cell for cell in cells if cell and not cell.startswith(_SAVED_LIST)]
        others = [cell for cell in cells if "|" not in cell and "\n" not in cell]
        n_with_bars, n_with_semicolons = len(cells) - len(others), sum(";" in c for c in others)
        if _ONE_SYNONYM.search(heading):
            return ";" if 2 * n_with_semicolons > len(cells) else ""
        with_commas = [cell for cell in cells if re.search(r"(?<!\d),", cell)]
        if with_commas and not (n_with_bars or n_with_semicolons):
            raise BrokenFile(
                self.sheet.place,
                f"in the column {heading!r}, {with_commas[0][:80]!r} may be one name or several. "
                f"Pass {FLAG} separator=comma for several, or separator=none for one.",
            )
        return "" if n_with_bars > n_with_semicolons else ";"

    def describe(self) -> Iterator[str]:
        sheet = self.sheet
        width = len(sheet.headings) or max(len(row.cells) for row in sheet.head)
        if width == 1 and not sheet.headings:
            yield f"Each row is taken as one term.{self._example()}"
            return
        taken = [(role, c) for role, chosen in sheet.columns.items() for c in chosen if c < width]
        columns = ", ".join(f"{role}={sheet.name(column)!r}" for role, column in taken)
        yield f"Columns taken: {columns}. {FLAG} names others.{self._example()}"
        used = {column for _, column in taken} | self.withdrawals.keys()
        if unread := [sheet.name(c)[:80] for c in range(width) if c not in used]:
            more = f" and {len(unread) - 30:,} more" if len(unread) > 30 else ""
            yield f"Columns not read: {', '.join(map(repr, unread[:30]))}{more}."

    def _example(self) -> str:
        """The first row with synonyms, which shows most, or else the first with a term."""
        rows = [row for row in self.sheet.head[:20] if not self._is_withdrawn(row)]
        found = [terms for row in rows if (terms := list(islice(self.terms([row]), 4)))]
        if not found:
            return ""
        terms = next((terms for terms in found if len(terms) > 1), found[0])
        names = ", ".join(repr(term.text[:80]) for term in terms)
        label = f"the label {terms[0].label[:80]!r}" if terms[0].label else "no label"
        kb_id = f"the id {terms[0].id[:80]!r}" if terms[0].id else "no id"
        return f" One row gives {names}, with {label} and {kb_id}."

    def left_out(self) -> list[str]:
        return [
            f"Left out: {len(numbers):,} x {reason}, first in row {numbers[0]}."
            for reason, numbers in self.sheet.left_out.items()
        ]


def _one_value(cell: str) -> str:
    text = cell.strip().removesuffix("|")
    return "" if text in _NO_VALUE else unicodedata.normalize("NFC", text)


def _usual_spellings(labels: Counter[str]) -> dict[str, str]:
    """Lists are typed by hand, so `disease` and `Disease.` are the commoner `Disease`."""
    usual: dict[str, str] = {}
    return {
        label: usual.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        for label, _ in labels.most_common()
    }

"""Tables with a whole text on each row, as records: a sentence beside its tags, a dataframe with
lists in its cells, or Label Studio's CSV."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from ..base.bio_tags import is_number, is_tag
from ..base.input_file import BrokenFile, InputFile
from ..base.options import Options
from ..base.table import Table, TableRow, check_width, find_column, open_table
from .json_reader import python_literal
from .record import Record

_SAMPLE = 50  # rows, and columns, that show the layout
_LIST = re.compile(r"""\[\s*+((['"{\[(\d-]|array\(|list\(|np\.).*)?\]|\{\s*+['"].*\}""", re.DOTALL)
_TAGS_HEADING = re.compile("tag|label|ner", re.IGNORECASE)
_SYNTAX_HEADING = re.compile("[ux]?pos|lemma|chunk", re.IGNORECASE)
_TOKEN_TAG_HEADING = re.compile(r"(ner|bio|iob)?_?tag|ner", re.IGNORECASE)  # a word on each row
# The parts of an array as NumPy prints it, such as [array(['a', 'b'], dtype=object)\n array(...)].
_NUMPY_PART = re.compile(
    r"""(?P<string>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")
    |(?P<wrapper>(?:array|list|np\.\w++)(?=\()|,\s*+dtype=[^)]*+)
    |(?P<gap>(?<=[\w.'")\]}])\s++(?=[\w'"(\[{-]))
    |(?P<omission>\.\.\.)""",
    re.VERBOSE,
)


def recognises(source: InputFile) -> bool:
    return _has_annotations(open_table(source.text, source.place, _has_annotations))


def read_records(source: InputFile, options: Options) -> tuple[list[Record], Options]:
    """RETURNS the rows, and the options that they are to be read with."""
    table = open_table(source.text, source.place, _has_annotations)
    if not _has_lists(table):
        return _sentence_records(table, source, options)
    header = next(row for row in table.head if len(row.cells) > 1)
    records = list(_records(table, header, header.cells, source, options))
    for record in records:
        for name in record.fields.keys() - {options.text_key, "text"}:
            record.fields[name] = cell_value(record.fields[name], record.place)
    return records, replace(options, format=None) if options.format == "columns" else options


def read_text_rows(source: InputFile, options: Options) -> Iterator[Record] | None:
    """RETURNS the rows of a table of plain texts, or None unless its header names their column."""
    key = options.text_key or "text"

    def find_header(table: Table) -> TableRow | None:
        for row in table.head[:10]:  # a title may stand above the header
            if key.lower() in map(str.lower, row.cells):
                return None if any(map(_TOKEN_TAG_HEADING.fullmatch, row.cells)) else row
            if any(map(is_tag, row.cells[1:])):
                break
        return None

    if source.suffix not in (".csv", ".tsv"):
        return None
    table = open_table(source.text, source.place, lambda table: find_header(table) is not None)
    if not (header := find_header(table)):
        return None
    names = [key if name.lower() == key.lower() else name for name in header.cells]
    return _records(table, header, names, source, options)


def _records(
    table: Table, header: TableRow, names: list[str], source: InputFile, options: Options
) -> Iterator[Record]:
    for row in _body(table, header, len(names), options):
        yield Record(dict(zip_longest(names, row.cells, fillvalue="")), source, str(row.line))


def _body(
    table: Table, header: TableRow | None, width: int, options: Options
) -> Iterator[TableRow]:
    """Spaces around a text stay, as offsets count them, unless the header is padded too."""
    is_padded = not header or f"{table.delimiter} " in header.text
    for row in table.rows(keep_spaces=not is_padded):
        if row.cells and header and row.line < header.line:
            options.log.skip("line above the header", f"{table.place}:{row.line}")
        elif row.cells and (not header or row.line > header.line):
            check_width(row, width, table.place)
            yield row


def _has_annotations(table: Table) -> bool:
    return _has_lists(table) or bool(_tagged_sentences(table))


def _has_lists(table: Table) -> bool:
    """Whether it is Label Studio's, or has a named column whose cells are lists with strings."""
    rows = [row for row in table.head if len(row.cells) > 1]
    if len(rows) < 2:
        return False
    header, *body = rows

    def holds_lists(column: int) -> bool:
        cells = [cell for row in body if (cell := row.cell(column))]
        has_strings = any("'" in cell or '"' in cell for cell in cells)
        return has_strings and all(map(_LIST.fullmatch, cells))

    names = {c: re.sub("[ -]", "_", name) for c, name in enumerate(header.cells)}
    is_label_studio = {"annotation_id", "annotator"} <= set(header.cells)
    return is_label_studio or any(
        name.isidentifier() and holds_lists(c) for c, name in names.items()
    )


def cell_value(cell: str, place: str) -> Any:
    """A list or an object may be written as JSON, or as Python or NumPy print it."""

    def as_python(part: re.Match[str]) -> str:
        if part["omission"]:
            cause = "NumPy has shortened a list to '...'. Save the data as JSONL or Parquet."
            raise BrokenFile(place, cause)
        return part["string"] or ("," if part["gap"] else "")

    if not _LIST.fullmatch(cell.strip()):
        return cell if cell.strip() else None
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        value = python_literal(_NUMPY_PART.sub(as_python, cell))
        return cell if value is None else value


def _tagged_sentences(table: Table) -> dict[int, list[int]]:
    """For rows such as `Ada left,B-PER O`.

    RETURNS each column of sentences, with those that have as many tags as it has words.
    """
    sample = table.head[:_SAMPLE]
    header = next((row for row in sample if len(row.cells) > 1), None)
    if header is None:
        return {}
    columns = range(min(max(len(row.cells) for row in sample), _SAMPLE))
    found: dict[int, list[int]] = {}
    for tags in columns:
        tagged = [row for row in sample if _are_tags(row.cell(tags))]
        # With one tag to a row, the rows would be words.
        sentences = [row for row in tagged if len(_split_tags(row.cell(tags))) > 1]
        if not sentences or 2 * len(tagged) < len(sample) - 1 or 4 * len(sentences) < len(tagged):
            continue
        is_numbers = all(is_number(_split_tags(row.cell(tags))[0]) for row in tagged)
        if is_numbers and not _TAGS_HEADING.search(header.cell(tags)):
            continue
        for words in columns:
            if 2 * sum(_has_tag_per_word(row, words, tags) for row in sentences) >= len(sentences):
                found.setdefault(words, []).append(tags)
    return found


def _sentence_records(
    table: Table, source: InputFile, options: Options
) -> tuple[list[Record], Options]:
    found = _tagged_sentences(table)
    some_tags = next(iter(found.values()))[0]
    first = next(row for row in table.head if _has_a_tag(row.cell(some_tags)))
    above = [row for row in table.head if row.line < first.line and len(row.cells) > 1]
    header = above[-1] if above else None
    headings = header.cells if header else []
    width = len(headings) or max(len(row.cells) for row in table.head)
    syntax = {c for c, heading in enumerate(headings) if _SYNTAX_HEADING.match(heading)}

    words = next((c for c in found if c not in syntax), next(iter(found)))
    tags = [c for c in found[words] if c not in syntax] or found[words]
    if options.text_key:
        words = find_column("--text-key", options.text_key, headings, width, table.place)
    if options.columns:
        tags = [find_column("--columns", c, headings, width, table.place) for c in options.columns]
    ids = {c: name.lower() for c, name in enumerate(headings) if re.match("(?i)id|doc", name)}
    unread = [c for c in range(width) if c not in {words, *tags, *ids}]
    options.log.not_read("column", (headings[c] if header else c + 1 for c in unread), table.place)
    layers, records = {f"tags in column {c + 1}": c for c in tags}, []
    for row in _body(table, header, width, options):
        fields: dict[str, Any] = {name: row.cell(c) for c, name in ids.items()}
        fields |= {"tokens": row.cell(words).split(), "text": row.cell(words)}
        fields |= {key: _split_tags(row.cell(c)) for key, c in layers.items()}
        records.append(Record(fields, source, str(row.line)))
    return records, replace(options, format="tokens", columns=list(layers), text_key=None)


def _has_tag_per_word(row: TableRow, words: int, tags: int) -> bool:
    sentence = row.cell(words)
    return len(sentence.split()) == len(_split_tags(row.cell(tags))) and not _are_tags(sentence)


def _split_tags(cell: str) -> list[str]:
    return cell.replace(",", " ").split()


def _has_a_tag(cell: str) -> bool:
    return any(is_tag(tag) or is_number(tag) for tag in _split_tags(cell))


def _are_tags(cell: str) -> bool:
    """Most, so that a mistyped tag is named later, and does not hide the layout."""
    tags = _split_tags(cell[:2000])
    n_tags = sum(tag in ("O", "B", "I") or (len(tag) > 2 and is_tag(tag)) for tag in tags)
    return bool(tags) and (2 * n_tags > len(tags) or "O O" in cell or all(map(is_number, tags)))

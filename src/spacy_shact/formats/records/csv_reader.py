"""Tables with a whole text on each row, as records: a sentence beside its tags, a dataframe with
lists in its cells, or Label Studio's CSV."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ..base.bio_tags import is_number, is_tag
from ..base.input_file import BrokenFile, InputFile
from ..base.options import Options
from .json_reader import Record, python_literal

_LIST = re.compile(r"""\[\s*+(['"{\[(\d-].*)?\]""", re.DOTALL)
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d+""")
_TAGS_HEADING = re.compile(r".*(tag|label|ner).*", re.IGNORECASE)
_TAG_COLUMN = re.compile(r"(ner|bio|iob)?_?tag|ner", re.IGNORECASE)  # beside a word on each row
# A quotation mark that starts a cell, and the rest of that cell if it is quoted as CSV is.
_QUOTED = re.compile(r'(?<![^\t\r\n])"(\S[^"\t]*+"(?![^\t\r\n]))?')
Row = tuple[int, list[str]]


def recognises(source: InputFile) -> bool:
    return _delimiter(source) is not None


def read_records(source: InputFile, options: Options) -> Iterator[Record]:
    delimiter = _delimiter(source) or ","
    rows = list(_rows(source, delimiter))
    is_flat = not _has_lists(rows[:50])
    words, tags = _sentence_columns(rows, options) if is_flat else (0, [])
    first = next((i for i, (_, cells) in enumerate(rows) if len(cells) > 1), 0)
    if is_flat and not tags:
        raise BrokenFile(source.place, "found no column of sentences with a tag for each word.")
    if is_flat:  # the header is the last row above the tags
        heads = ("".join(cells[tags[0] :][:1]) for _, cells in rows)
        first = next(i for i, cell in enumerate(heads) if _has_a_tag(cell)) - 1
    names = [name.strip() for name in rows[first][1]] if first >= 0 else []
    for number, _ in rows[: max(first, 0)]:
        options.log.skip("line above the header", f"{source.place}:{number}")
    width = max(len(names), len(rows[first + 1][1]))
    for number, cells in rows[first + 1 :]:
        _fit_cells(cells, width, f"{source.place}:{number}")
        fields: dict[str, Any] = dict(zip(names, cells, strict=False))
        if is_flat:
            layers = {f"tags in column {c + 1}": _split_tags(cells[c]) for c in tags}
            fields = {
                k.lower(): v for k, v in fields.items() if k.lower().startswith(("id", "doc"))
            }
            fields |= {"tokens": cells[words].split(), "text": cells[words], **layers}
        else:
            is_text = {options.text_key, "text"}
            fields = {k: v if k in is_text else _value(v) for k, v in fields.items()}
        yield Record(fields, source, str(number))


def read_text_rows(source: InputFile, options: Options) -> Iterator[Record] | None:
    """RETURNS the rows of a table of plain texts, or None unless its header names their column."""
    key = options.text_key or "text"
    for delimiter in "\t,;" if source.suffix in (".csv", ".tsv") else "":
        rows = _rows(source, delimiter)
        for _, cells in islice(rows, 10):  # a title may stand above the header
            names = [key if name.strip().lower() == key.lower() else name.strip() for name in cells]
            if key in names and not any(map(_TAG_COLUMN.fullmatch, names)):
                return (_text_row(names, row, source) for row in rows)
            if any(map(is_tag, cells[1:])):
                break
    return None


def _text_row(names: list[str], row: Row, source: InputFile) -> Record:
    number, cells = row
    _fit_cells(cells, len(names), f"{source.place}:{number}")
    return Record(dict(zip(names, cells, strict=False)), source, str(number))


def _fit_cells(cells: list[str], width: int, place: str) -> None:
    if any(cells[width:]):
        cause = f"the row has {len(cells)} cells, and the table {width} columns. Quote its text."
        raise BrokenFile(place, cause)
    cells += [""] * (width - len(cells))


def _delimiter(source: InputFile) -> str | None:
    for delimiter in "\t,;|":
        if any(delimiter in line for line in source.head[:3]):
            try:
                rows = list(islice(_rows(source, delimiter), 50))
            except BrokenFile:
                continue
            if _has_lists(rows) or _sentence_columns(rows, Options())[1]:
                return delimiter
    return None


def _rows(source: InputFile, delimiter: str) -> Iterator[Row]:
    """A tab file is raw if a cell starts with a quotation mark that no CSV writer put there."""
    is_raw = delimiter == "\t" and '""' not in source.text and not all(_QUOTED.findall(source.text))
    quoting: Any = csv.QUOTE_NONE if is_raw else csv.QUOTE_MINIMAL
    reader = csv.reader(
        io.StringIO(source.text, newline=""),
        delimiter=delimiter,
        quoting=quoting,
        skipinitialspace=delimiter != "\t",
    )
    number = 1
    while True:
        limit = csv.field_size_limit(min(len(source.text) + 1, 2**31 - 1))
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise BrokenFile(f"{source.place}:{number}", f"this is no table ({error}).") from None
        finally:
            csv.field_size_limit(limit)
        if cells is None:
            return
        if any(map(str.strip, cells)):
            yield number, cells
        number = reader.line_num + 1


def _has_lists(rows: list[Row]) -> bool:
    rows = [row for row in rows if len(row[1]) > 1]
    if len(rows) < 2:
        return False
    names, body = rows[0][1], [cells for _, cells in rows[1:]]
    columns = [
        [cells[c] for cells in body if c < len(cells) and cells[c]] for c in range(len(names))
    ]
    return {"annotation_id", "annotator"} <= set(names) or any(
        names[c].strip().replace(" ", "_").replace("-", "_").isidentifier()
        and all(map(_LIST.fullmatch, cells))
        and any(re.search(r"""['"]""", cell) for cell in cells)
        and len(cells) > len(body) / 4
        for c, cells in enumerate(columns[:100])
    )


def _sentence_columns(rows: list[Row], options: Options) -> tuple[int, list[int]]:
    """RETURNS the column of the sentences, and those with as many tags as these have words."""
    sample = [cells[:50] for _, cells in rows[:50]]
    headings = next((cells for cells in sample if len(cells) > 1), [])
    width = max(map(len, sample), default=0)
    found: dict[int, list[int]] = {}
    for c in range(width):
        tagged = [cells for cells in sample if c < len(cells) and _are_tags(cells[c])]
        long = [cells for cells in tagged if len(_split_tags(cells[c])) > 1]
        is_named = c < len(headings) and _TAGS_HEADING.fullmatch(headings[c])
        is_numbers = all(is_number(_split_tags(cells[c])[0]) for cells in tagged)
        if 2 * len(tagged) < len(sample) - 1 or 4 * len(long) < len(tagged) or not long:
            continue
        for w in range(width) if is_named or not is_numbers else []:
            pairs = [(cells[w], cells[c]) for cells in long if w < len(cells)]
            n_fit = sum(
                len(a.split()) == len(_split_tags(b)) and not _are_tags(a) for a, b in pairs
            )
            is_chosen = options.text_key in (None, str(w + 1), *headings[w : w + 1])
            if 2 * n_fit >= len(long) and is_chosen:
                found.setdefault(w, []).append(c)
    is_syntax = [w for w in found if re.match("[ux]?pos|lemma", "".join(headings[w : w + 1]), re.I)]
    words = min(found, key=is_syntax.__contains__, default=0)
    tags = found.get(words, [])
    if options.columns:
        names = {name.lower() for name in options.columns}
        return words, [
            c for c in tags if names & {str(c + 1), "".join(headings[c : c + 1]).lower()}
        ]
    is_syntax = [c for c in tags if re.match("[ux]?pos|chunk", "".join(headings[c : c + 1]), re.I)]
    return words, [c for c in tags if c not in is_syntax] or tags


def _split_tags(cell: str) -> list[str]:
    return cell.replace(",", " ").split()


def _has_a_tag(cell: str) -> bool:
    return any(is_tag(tag) or is_number(tag) for tag in _split_tags(cell))


def _are_tags(cell: str) -> bool:
    """Most, so that a mistyped tag is named later, and does not hide the layout."""
    tags = _split_tags(cell)
    n_tags = sum(tag == "O" or (len(tag) > 2 and is_tag(tag)) or tag in "BI" for tag in tags)
    return bool(tags) and (2 * n_tags > len(tags) or "O O" in cell or all(map(is_number, tags)))


def _value(cell: str) -> Any:
    """A list may be JSON, Python's, or NumPy's, which has no commas."""
    if not _LIST.fullmatch(cell):
        return cell or None
    if not _ITEM.sub("", cell[1:-1]).strip():
        cell = f"[{','.join(_ITEM.findall(cell))}]"
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        return cell if (value := python_literal(cell)) is None else value

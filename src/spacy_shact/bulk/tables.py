"""Results as rows: one for each document in JSONL and Parquet, one for each mention or entity
in CSV."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..formats.base.export import ExportDoc
from ..formats.base.mention import RawMention
from ..formats.base.suggestions import MARK
from ..postprocess.entities import Entity
from ..spans.mentions import GAP
from .rows import FieldTypes, as_text

CSV_COLUMNS = (
    *("mention", "text", "label", "score", "start", "end", "fragments", "parent"),
    *("kb_id", "kb_score"),
)
ENTITY_COLUMNS = ("entity", "name", "label", "kb_id", "score", "n_mentions", "names", "offsets")
# What a spreadsheet would run as a formula. East Asian ones also take the full-width signs.
_SIGN = r"[=+\-@\uff1d\uff0b\uff0d\uff20]"
_FORMULA = re.compile(rf"[\t\r\n]|\s*{_SIGN}")
# A spreadsheet that expects semicolons or tabs ignores our quotes, and starts a cell after these.
_OTHER_CELL = re.compile(rf'([;\t\r\n][\s"]*+)({_SIGN}?)')


@dataclass
class NestedDoc(ExportDoc):
    parents: list[int | None] = field(default_factory=list)  # of each mention, as an index


@dataclass(frozen=True)
class Kinds:
    """What the pipeline can find. It gives every shard the same columns."""

    discontinuous: bool
    attributes: Sequence[str]
    relations: bool


def document_row(result: NestedDoc, kinds: Kinds) -> dict[str, Any]:
    """Discontinuous mentions stand apart, so that a span's offsets always slice out its text."""
    items = [_item(mention, result.text, kinds) for mention in result.mentions]
    row = {"id": result.id, **result.meta, "spans": [item for item in items if "start" in item]}
    if kinds.discontinuous or len(row["spans"]) < len(items):
        row["with_gaps"] = [item for item in items if "fragments" in item]
    if result.has_relations:
        row["relations"] = [
            {"head": items[head], "tail": items[tail], "label": link.label, "score": link.score}
            for head, tail, link in result.relations()
        ]
    return row | {MARK: result.mark}


def _item(mention: RawMention, text: str, kinds: Kinds) -> dict[str, Any]:
    places = [{"start": start, "end": end} for start, end in mention.fragments]
    item: dict[str, Any] = {**places[0]} if len(places) == 1 else {"fragments": places}
    details = mention.details
    item |= {"label": mention.label, "text": _words(mention, text), "score": details.score}
    if details.kb_id:
        item |= {"kb_id": details.kb_id, "kb_score": details.kb_score}
    if kinds.attributes:
        item["attributes"] = details.attributes
    return item


def _words(mention: RawMention, text: str) -> str:
    return GAP.join(text[start:end] for start, end in mention.fragments)


def write_parquet(path: Path, results: list[NestedDoc], kinds: Kinds, fields: FieldTypes) -> None:
    import pyarrow.parquet
    from pyarrow import list_, struct

    text, whole, real = pyarrow.string(), pyarrow.int64(), pyarrow.float64()
    rows = [document_row(result, kinds) for result in results]
    columns = {"id": text}
    columns |= {name: pyarrow.type_for_alias(_column_type(types)) for name, types in fields.items()}
    for name in (name for name, kind in columns.items() if kind == text):
        for row in rows:
            row[name] = None if row[name] is None else as_text(row[name])

    place = {"start": whole, "end": whole}
    fragments = {"fragments": list_(struct(place))}
    rest = {"label": text, "text": text, "score": real, "kb_id": text, "kb_score": real}
    if kinds.attributes:
        rest["attributes"] = pyarrow.map_(text, text)
        for item in (item for row in rows for item in row["spans"] + row.get("with_gaps", [])):
            item["attributes"] = {name: _value(v) for name, v in item["attributes"].items()}
    columns["spans"] = list_(struct(place | rest))
    if kinds.discontinuous or any("with_gaps" in row for row in rows):
        columns["with_gaps"] = list_(struct(fragments | rest))
    if kinds.relations:
        ends = dict.fromkeys(["head", "tail"], struct(place | fragments | rest))
        columns["relations"] = list_(struct(ends | {"label": text, "score": real}))
    columns[MARK] = text
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows, pyarrow.schema(columns)), path)


def _column_type(types: set[type]) -> str:
    """types: of a kept field's values. Those that no other type holds become text."""
    found = types - {type(None)}
    if found == {bool}:
        return "bool"
    if found == {int}:
        return "int64"
    return "float64" if found in ({float}, {int, float}) else "string"


def _value(value: bool | str) -> str:
    return "true" if value is True else str(value)


def write_csv(path: Path, results: list[NestedDoc], kinds: Kinds, fields: FieldTypes) -> None:
    header = ["id", *fields, *CSV_COLUMNS, *(f"attributes.{name}" for name in kinds.attributes)]
    if kinds.relations:
        header.append("relations")
    _write_rows(path, header, (row for result in results for row in _mention_rows(result)))


def write_entities(
    path: Path, tables: Iterable[tuple[dict[str, Any], list[Entity]]], fields: FieldTypes
) -> None:
    """tables: each document's id and kept fields, and its entities."""

    def rows() -> Iterator[dict[str, Any]]:
        for document, found in tables:
            for number, row in enumerate(map(Entity.to_dict, found), start=1):
                row["score"] = row["score"] and round(row["score"], 4)
                row["names"] = " | ".join(row["names"])
                row["offsets"] = ";".join(f"{start} {end}" for start, end in row["offsets"])
                yield {**document, "entity": number, **row}

    _write_rows(path, ["id", *fields, *ENTITY_COLUMNS], rows())


def _write_rows(path: Path, header: list[str], rows: Iterable[dict[str, Any]]) -> None:
    # Excel takes a file for UTF-8 only if it begins with the byte order mark.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        table.writerow(map(_cell, header))
        for row in rows:
            table.writerow(_cell(row.get(name)) for name in header)


def _mention_rows(result: NestedDoc) -> Iterator[dict[str, Any]]:
    """Mentions are numbered within their document, for `parent` and `relations` to name."""
    links: dict[int, list[str]] = {}
    for head, tail, relation in result.relations():
        links.setdefault(head, []).append(f"{relation.label} {tail + 1}")
    for i, (mention, parent) in enumerate(zip(result.mentions, result.parents, strict=True)):
        parts = [f"{start} {end}" for start, end in mention.fragments]
        details = mention.details
        yield {
            "id": result.id,
            **result.meta,
            "mention": i + 1,
            "text": _words(mention, result.text),
            "label": mention.label,
            "score": details.score and round(details.score, 4),
            "start": mention.start,
            "end": mention.end,
            "fragments": ";".join(parts) if len(parts) > 1 else None,
            "parent": None if parent is None else parent + 1,
            "kb_id": details.kb_id,
            "kb_score": details.kb_score and round(details.kb_score, 4),
            **{f"attributes.{name}": _value(value) for name, value in details.attributes.items()},
            "relations": "; ".join(links.get(i, [])),
        }


def _cell(value: Any) -> Any:
    if isinstance(value, int | float | None):
        return value
    text = _OTHER_CELL.sub(lambda m: f"{m[1]}'{m[2]}" if m[2] else m[0], as_text(value))
    return f"'{text}" if _FORMULA.match(text) else text

"""doccano's JSONL. An export is a zip with one file for each user, and each lists every text.

A record is the id and the text, then any imported fields, unchanged, then the annotator's work,
then "Comments". That work is under "label", or under "entities" in projects with relations
or intents.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from ..base.document import Authorship, Document
from ..base.export import ExportDoc
from ..base.mention import RawMention
from ..base.offset_units import count_units, resolve_ends, resolve_offsets
from ..base.options import Options
from ..base.suggestions import ANY_SPANS, MARK, mark, without_relations
from ..records.json_reader import write_records
from ..records.record import Record, each
from ..records.span_fields import choose_gold_fields, looks_like_spans
from ..records.text_and_offsets import read_record

BOOKKEEPING = ("annotation_approver", "user", "created_at", "updated_at")
# The fields that we write, and those that doccano takes for its own on import or export.
RESERVED = (
    *("text", "label", "entities", "relations", "offsets", "Comments"),
    *("data", "cats", "cls", "filename", "upload_name", "example_uuid", "#line_number"),
)


def signature(fields: dict[str, Any]) -> str | None:
    if "Comments" in fields and ("label" in fields or "entities" in fields):
        return "Comments"
    if "annotation_approver" in fields:  # version 1.0
        return "annotation_approver"
    # Before version 1.8 there were no comments.
    has_spans = isinstance(fields.get("label"), list) or _has_offset_names(fields.get("entities"))
    has_spans = has_spans or (MARK in fields and fields.get("entities") == [])
    is_plain = not fields.keys() & {"tokens", "words", "tokenized_text", "annotation_id", "answer"}
    has_text = isinstance(fields.get("text", fields.get("data")), str)
    return "id" if "id" in fields and has_spans and is_plain and has_text else None


def read(records: list[Record], options: Options) -> list[Document]:
    signed = [record.fields for record in records if "Comments" in record.fields]
    own = _own_keys(signed[0]) if signed else None
    keys = choose_gold_fields(records, options, own) or ["label"]
    is_ours = not signed and records[0].fields.get("offsets") == "utf16"  # and never imported
    options = replace(options, offsets=options.offsets or "utf16") if is_ours else options
    documents = each(records, lambda record: _read_record(record, keys, options))
    is_sure = bool(signed) or options.format == "doccano"
    if options.ends or not (is_sure or is_ours):
        resolve_ends(documents, options)
    resolve_offsets(documents, options, "utf16", is_sure=is_sure)
    _choose_marks(documents, has_relations=keys != ["label"])
    return documents


def _choose_marks(documents: list[Document], *, has_relations: bool) -> None:
    """What a project drops on import is no correction: relations, or spans that overlap.

    A text that went out with overlaps has a second mark, for a project that allows none. An
    export is from such a project if several did, and it has no overlap left.
    """
    marks = [str(d.mark).split() if d.mark else [] for d in documents]
    is_flat = sum(len(pair) == 2 for pair in marks) > 1 and all(
        d.was_in_tool and len(_without_overlaps(d.mentions)) == len(d.mentions) for d in documents
    )
    for document, pair in zip(documents, marks, strict=True):
        if pair:
            chosen = pair[-1] if is_flat else pair[0]
            document.mark = chosen if has_relations else without_relations(chosen)


def _without_overlaps(mentions: list[RawMention]) -> list[RawMention]:
    """As doccano's import leaves them: of two that overlap, the first."""
    kept: list[RawMention] = []
    for mention in sorted(mentions, key=lambda mention: mention.start):
        if not kept or kept[-1].end <= mention.start:
            kept.append(mention)
    return kept


def _own_keys(fields: dict[str, Any]) -> list[str] | None:
    names = list(fields)
    before = names[: names.index("Comments")]
    keys = [name for name in before if name in ("label", "entities")]
    return keys[-1:] or None  # none if a script has sorted the keys


def _has_offset_names(value: Any) -> bool:
    return looks_like_spans(value) and isinstance(value[0], dict) and "start_offset" in value[0]


def _read_record(record: Record, keys: list[str], options: Options) -> Iterator[Document]:
    fields, items = record.fields, record.fields.get(keys[0]) or []
    was_in_tool = bool(fields.keys() & {"Comments", "annotation_approver"})
    if was_in_tool and keys == ["label"]:  # a project without relations, so any were imported
        fields = {**fields, "relations": None}
    by_user: dict[Any, list[Any]] = {}  # version 1.0 lists the spans of all users in one record
    for item in items if len(keys) == 1 and _has_offset_names(items) else []:
        by_user.setdefault(item.get("user"), []).append(item)
    versions = {user: {keys[0]: own} for user, own in by_user.items() if len(by_user) > 1}
    for user, own_items in (versions or {None: {}}).items():
        for document in read_record(replace(record, fields=fields | own_items), keys, options):
            if versions:
                document.provenance = Authorship(document.text, f"user {user}", record.source.place)
            if not was_in_tool and fields.get("offsets") == "utf16":
                document.mark = document.mark or ANY_SPANS
            yield replace(document, was_in_tool=was_in_tool)


def write(texts: Iterable[ExportDoc], path: Path) -> None:
    numbers = count(1)  # unique in the file, as in doccano's own exports
    write_records(path, (_record(text, numbers) for text in texts))


def _record(text: ExportDoc, numbers: Iterator[int]) -> dict[str, Any]:
    """doccano shows every field beside the text, and exports it again."""
    # Its import makes a table, in which a missing value becomes a NaN that it cannot store.
    meta = {name: "" if value is None else value for name, value in text.meta.items()}
    marks = dict.fromkeys([text.mark, mark(text.text, _without_overlaps(text.mentions))])
    record = {"id": text.id, "text": text.text, **meta, MARK: " ".join(marks), "offsets": "utf16"}
    units = count_units(text.text, "utf16").tolist()
    spans = [[units[m.start], units[m.end], m.label] for m in text.mentions]
    if not text.has_relations:
        return record | {"label": spans}
    entities = [
        {"id": next(numbers), "start_offset": start, "end_offset": end, "label": label}
        for start, end, label in spans
    ]
    ids = [entity["id"] for entity in entities]
    relations = [
        {"id": next(numbers), "from_id": ids[head], "to_id": ids[tail], "type": relation.label}
        for head, tail, relation in text.relations()
    ]
    return record | {"entities": entities, "relations": relations}

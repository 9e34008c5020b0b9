"""doccano's JSONL. An export is a zip with one file for each user, and each lists every text.

A record is the id and the text, then any imported fields, unchanged, then the annotator's work,
then "Comments". That work is under "label", or under "entities" in projects with relations
or intents.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from ..base.document import Document, Provenance
from ..base.export import ExportDoc
from ..base.offset_units import count_units, resolve_ends, resolve_offsets
from ..base.options import Options
from ..base.suggestions import ANY_SPANS, MARK, mark_of
from ..records.json_reader import Record, each, write_records
from ..records.span_fields import choose_gold_fields, looks_like_spans
from ..records.text_and_offsets import read_record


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
    is_sure = bool(signed) or options.file_format == "doccano"
    if options.ends or not (is_sure or is_ours):
        resolve_ends(documents, options)
    return resolve_offsets(documents, options, "utf16", is_sure=is_sure)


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
                document.provenance = Provenance(document.text, f"user {user}", record.source.place)
            if not was_in_tool and fields.get("offsets") == "utf16":
                document.mark = document.mark or ANY_SPANS
            yield replace(document, was_in_tool=was_in_tool)


def write(texts: Iterable[ExportDoc], path: Path) -> Counter[str]:
    left_out: Counter[str] = Counter()
    numbers = count(1)  # unique in the file, as in doccano's own exports

    def record(given: ExportDoc) -> dict[str, Any]:
        text = given.held_by("doccano", ["relations", "meta"], left_out)
        units = count_units(text.text, "utf16").tolist()
        spans = [[*(units[edge] for edge in m.fragments[0]), m.label] for m in text.mentions]
        work: dict[str, Any] = {"label": spans}
        if text.relations is not None:  # for a project with relations
            names = ("id", "start_offset", "end_offset", "label")
            ids = [next(numbers) for _ in spans]
            entities = [dict(zip(names, [ids[i], *s], strict=True)) for i, s in enumerate(spans)]
            relations = [
                {"id": next(numbers), "from_id": ids[r.head], "to_id": ids[r.tail], "type": r.label}
                for r in text.relations
            ]
            work = {"entities": entities, "relations": relations}
        # doccano shows every other field beside the text, and exports it again.
        own = {"id": text.id, "text": text.text}
        return own | text.meta | own | {MARK: mark_of(text), "offsets": "utf16"} | work

    write_records(path, map(record, texts))
    return left_out

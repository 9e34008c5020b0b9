"""Spans in JSON, in the spellings that tools and research code use, and the key that has them."""

from collections.abc import Sequence
from typing import Any

from ..base.document import Extent, RawMention
from ..base.input_file import BrokenFile
from ..base.options import Options
from .json_reader import Record

SPAN_KEYS = [
    *("spans", "entities", "entity_mentions", "ents", "ner"),
    *("label", "labels", "annotations"),
]
_START_KEYS = ("start", "start_offset", "start_char", "begin")
_END_KEYS = ("end", "end_offset", "end_char")
_NOT_SPANS = ("tokens", "words", "sents", "sentences", "relations", "offset_mapping")


def looks_like_spans(value: Any) -> bool:
    if not (isinstance(value, list) and value):
        return False
    if isinstance(value[0], dict):
        return any(key in value[0] for key in (*_START_KEYS, "token_start", "index", "fragments"))
    return isinstance(value[0], list) and len(value[0]) > 2


def span_fields(records: Sequence[Record]) -> dict[str, Record]:
    """RETURNS every key that seems to hold spans, with the first record in which it does."""
    found: dict[str, Record] = {}
    for record in records:
        for key, value in record.fields.items():
            if key not in found and key not in _NOT_SPANS and looks_like_spans(value):
                found[key] = record
    return found


def choose_span_keys(
    records: Sequence[Record], options: Options, own: list[str] | None = None
) -> list[str]:
    """The keys that hold a file's gold. own: those that the file's tool is known to write."""
    found = span_fields(records)
    present = {key for record in records for key in record.fields}
    if missing := [key for key in options.source_keys if key not in present]:
        raise BrokenFile(
            records[0].place,
            f"--source-key names {missing[0]!r}, but the keys are {sorted(present)[:20]}.",
        )
    keys = options.source_keys or (
        _usual_keys(records, list(found), options) if own is None else own
    )
    for key, record in found.items():
        if key not in keys:
            reason = "field that looks like spans, but is not the gold (--source-key reads it)"
            options.log.lose(reason, record.place, repr(key))
    return keys


def _usual_keys(records: Sequence[Record], found: list[str], options: Options) -> list[str]:
    known = [key for key in SPAN_KEYS if key in found]
    if known and (
        options.reads_only_texts
        or all(r.fields.get(key) == r.fields.get(known[0]) for r in records for key in known[1:])
    ):
        return known[:1]
    if found and not options.reads_only_texts:
        raise BrokenFile(
            records[0].place,
            f"cannot tell which spans are the gold: {known or found} may hold them. Name the key "
            "with --source-key.",
        )
    # No record has a whole span. A key such as "label" may also hold a document's classes.
    lists = [(k, v) for r in records for k in SPAN_KEYS if isinstance(v := r.fields.get(k), list)]
    classes = {key for key, value in lists if not all(isinstance(v, list | dict) for v in value)}
    return found[:1] or sorted({key for key, _ in lists} - classes)


def read_spans(record: Record, keys: Sequence[str]) -> list[Any] | None:
    """RETURNS the items under `keys`, or None if the record has none of the keys."""
    lists = [record.fields[key] for key in keys if record.fields.get(key) is not None]
    for value in lists:
        if not isinstance(value, list) or any(isinstance(item, str) for item in value):
            raise BrokenFile(
                record.place,
                f"{value!r:.60} is not a list of spans with offsets. Export spans and not "
                "classes, or name their key with --source-key.",
            )
    return [item for items in lists for item in items] if lists else None


def parse_span(item: Any, place: str) -> list[RawMention]:
    """RETURNS one mention per label."""
    quote = None
    if isinstance(item, dict):
        pairs = item.get("fragments") or [item]
        labels = _first(item, "label", "labels", "type", "entity_type", "tag", "entity")
        quote = item["text"] if isinstance(item.get("text"), str) else None
    else:
        pairs, labels = [item], [*item, None, None, None][2]
    fragments = tuple(_extent(pair, item, place) for pair in pairs)
    labels = labels if isinstance(labels, list) else [labels]
    if not labels or not all(isinstance(label, str) and label.strip() for label in labels):
        raise BrokenFile(
            place, f"the span {item!r:.80} has no label name. Export labels as text, not as ids."
        )
    return [RawMention(label.strip(), fragments, place, quote) for label in labels]


def _extent(pair: Any, item: Any, place: str) -> Extent:
    if isinstance(pair, dict):
        pair = _first(pair, *_START_KEYS), _first(pair, *_END_KEYS)
    start, end = map(_whole_number, [*pair, None, None][:2])
    if start is None or end is None or start > end:
        raise BrokenFile(
            place, f"the span {item!r:.80} needs a start and an end: whole numbers, in that order."
        )
    return start, end


def _first(item: dict[str, Any], *keys: str) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _whole_number(value: Any) -> int | None:
    """Dataframes write 3.0, and some exporters "3"."""
    try:
        return int(float(value)) if float(value).is_integer() else None
    except (TypeError, ValueError, OverflowError):
        return None

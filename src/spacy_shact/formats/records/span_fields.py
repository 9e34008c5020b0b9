"""Spans in JSON, in the spellings that tools and research code use, and the key that has them."""

import re
from collections.abc import Sequence
from typing import Any

from ..base.input_file import BrokenFile
from ..base.mention import Extent, Fragments, RawMention, is_id_name
from ..base.options import Options
from .record import Fields, Record, look_up

SPAN_KEYS = [
    *("spans", "entities", "entity_mentions", "ents", "ner"),
    *("label", "labels", "annotations", "annotation", "mentions", "extractions"),
]
SCORE_KEYS = ("score", "confidence")
_UNIT = "[ _-]?(offset|char|idx|index|pos|position)?"
_START = re.compile(f"(char_?|span_?)?(start|begin){_UNIT}", re.IGNORECASE)
_END = re.compile(f"(char_?|span_?)?(end|stop){_UNIT}", re.IGNORECASE)
_OFFSET = re.compile(r"(^|[^a-z])(start|begin|end|stop|offset)", re.IGNORECASE)
_IN_COLUMNS = re.compile(f"{_START.pattern}|label|head", re.IGNORECASE)
_DISCONTINUOUS = "with_gaps"  # beside "spans", in the rows that `suggest` writes
_PARTS_KEYS = ("fragments", "points")
_LABEL_KEYS = (
    *("label", "labels", "type", "entity_type", "entity_group", "tag", "category", "class"),
    *("entity", "entityLabel"),
)
# These hold the span's text in some files, and its normal form in others.
_QUOTE = re.compile(r"\w+_text|entity_value|entity|value|mention|word|surface|name|quote")
_NOT_SPANS = ("tokens", "words", "sents", "sentences", "relations", "offset_mapping")


def looks_like_spans(value: Any) -> bool:
    if not (isinstance(value, list) and value):
        return False
    if isinstance(value[0], dict):
        keys = ("token_start", "index", *_PARTS_KEYS)
        return any(key in keys or _START.fullmatch(key) for key in value[0])
    return isinstance(value[0], list) and len(value[0]) > 2


def span_fields(records: Sequence[Record]) -> dict[str, Record]:
    """RETURNS every key that seems to hold spans, with the first record in which it does."""
    found: dict[str, Record] = {}
    for record in records:
        for key, value in record.fields.items():
            if key not in found and key not in _NOT_SPANS and looks_like_spans(value):
                found[key] = record
    return found


def choose_gold_fields(
    records: Sequence[Record], options: Options, own: list[str] | None = None
) -> list[str]:
    """The keys that hold a file's gold. own: those that the file's tool is known to write."""
    found = span_fields(records)
    has_discontinuous = found.pop(_DISCONTINUOUS, None)
    for key in options.source_keys:
        if all(look_up(record.fields, key, ...) is ... for record in records):
            present = sorted({name for record in records for name in record.fields})
            cause = f"--source-key names {key!r}, but the keys are {present[:20]}."
            raise BrokenFile(records[0].place, cause)
    keys = options.source_keys or (
        _usual_keys(records, list(found), options) if own is None else own
    )
    for key, record in found.items():
        if key not in keys:
            reason = "field that looks like spans, but is not the gold (--source-key reads it)"
            options.log.lose(reason, record.place, repr(key))
            record.taken.add(key)  # named once is enough
    is_beside = has_discontinuous and keys == ["spans"]
    return [*keys, _DISCONTINUOUS] if is_beside else keys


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
    values = ((key, _as_list(record.fields.get(key))) for record in records for key in SPAN_KEYS)
    lists = [(key, value) for key, value in values if isinstance(value, list)]
    classes = {key for key, value in lists if not all(isinstance(v, list | dict) for v in value)}
    return found[:1] or sorted({key for key, _ in lists} - classes)


def read_spans(record: Record, keys: Sequence[str]) -> list[Any] | None:
    """RETURNS the items under `keys`, or None if the record has none of the keys."""
    lists = [_as_list(value) for value in map(record.take, keys) if value is not None]
    for value in lists:
        if not isinstance(value, list) or any(isinstance(item, str) for item in value):
            cause = f"{value!r:.60} is not a list of spans with offsets"
            cure = "Export spans and not classes, or name their key with --source-key"
            raise record.not_understood(cause, cure)
    return [item for items in lists for item in items] if lists else None


def _as_list(value: Any) -> Any:
    """Quotes may be listed by label: {"GPE": ["Leeds"]}."""
    if not isinstance(value, dict) or not all(isinstance(x, list) for x in value.values()):
        return value
    pairs = [(label, quote) for label, quotes in value.items() for quote in quotes]
    is_quoted = all(isinstance(quote, str) for _, quote in pairs)
    return [{"text": quote, "label": label} for label, quote in pairs] if is_quoted else value


def parse_span(item: Any, record: Record, text: str = "") -> list[RawMention]:
    """RETURNS one mention per label. text: the document's, if the offsets count characters.

    A quote without offsets has no fragments, until `place_quotes` finds them.
    """
    if isinstance(item, list | tuple) and [*map(type, item)] == [str, str]:
        item = {"text": item[0], "label": item[1]}
    if not isinstance(item, dict):  # [start, end, label]
        extent, labels = _extent(item, item, record), _labels([*item, None][2], item, record)
        record.finish("span", Fields({f"item {n}": x for n, x in enumerate(item[3:], start=4)}))
        return [RawMention(label, (extent,), record.place) for label in labels]
    span = Fields(item)
    parts = [Fields(p) if isinstance(p, dict) else p for p in span.take(*_PARTS_KEYS) or []]
    labels = _labels(span.take(*_LABEL_KEYS), item, record)
    fragments: Fragments = ()
    if parts or not text or (quote := _lone_quote(span)) is None:
        fragments = tuple(_extent(part, item, record) for part in parts or [span])
        is_dataturks = "points" in span.taken and len(parts) == 1  # which quotes the one part
        quote = _quote(parts[0] if is_dataturks else span, fragments[0], labels, text)
    score = next((x for x in map(span.fields.get, SCORE_KEYS) if isinstance(x, float)), None)
    id_keys = (key for key in span.fields if is_id_name(key))
    kb_id = span.take(*(key for key in id_keys if not isinstance(span.fields[key], dict)))
    attributes = _attributes(span.fields.get("attributes"))
    mentions = [RawMention(label, fragments, record.place, quote) for label in labels]
    for mention in mentions:
        mention.details.set_id(kb_id)
        mention.details.score = score
        for name, value in attributes:
            mention.details.set_attribute(str(name), value)
    # A span's own id only names it for relations.
    span.taken |= {"id", "attributes"} if attributes else {"id"}
    record.finish("span", span)
    return mentions


def _labels(given: Any, item: Any, record: Record) -> list[str]:
    labels = given if isinstance(given, list) else [given]
    if not labels or not all(isinstance(label, str) and label.strip() for label in labels):
        cause = f"the span {item!r:.80} has no label name"
        raise record.not_understood(cause, "Export labels as text and not as ids")
    return [label.strip() for label in labels]


def _lone_quote(span: Fields) -> str | None:
    """RETURNS the span's words, if it has no offset of any kind."""
    given = {key: value for key, value in span.fields.items() if value is not None}
    if any(_OFFSET.search(key) for key in given):
        return None
    keys = ["text", *filter(_QUOTE.fullmatch, given), "span"]
    return span.take(*(k for k in keys if isinstance(given.get(k), str) and k not in span.taken))


def _quote(span: Fields, extent: Extent, labels: list[str], text: str) -> str | None:
    """RETURNS what the file says the span's text is."""
    if isinstance(span.fields.get("text"), str):
        return span.take("text")
    start, end = extent
    for key in filter(_QUOTE.fullmatch, span.fields):
        value = span.fields[key]
        if not isinstance(value, str) or not value or value in labels:
            continue
        is_as_long = len(value) - (end - start) in (0, 1)  # the end may be inclusive
        if is_as_long and (text.startswith(value, start) or value in text):
            return span.take(key)
    return None


def _attributes(given: Any) -> list[Sequence[Any]]:
    """They are an object, pairs as in a Parquet map, or the names of flags."""
    if isinstance(given, dict):
        return list(given.items())
    items = [(x, True) if isinstance(x, str) else x for x in given] if type(given) is list else []
    return [item for item in items if isinstance(item, list | tuple) and len(item) == 2]


def _extent(part: Fields | Sequence[Any], item: Any, record: Record) -> Extent:
    if isinstance(part, Fields):  # of "start" and "start_char", the plainer name
        names = (sorted(filter(edge.fullmatch, part.fields), key=len) for edge in (_START, _END))
        part = [part.take(*spellings) for spellings in names]
    start, end = map(whole_number, [*part, None, None][:2])
    if start is None or end is None or start > end:
        cause = f"the span {item!r:.80} needs a start and an end: whole numbers, in that order"
        raise record.not_understood(cause, "Add them")
    return start, end


def whole_number(value: Any) -> int | None:
    """Dataframes write 3.0, and some exporters "3"."""
    try:
        return int(float(value)) if float(value).is_integer() else None
    except (TypeError, ValueError, OverflowError):
        return None


def as_rows(value: Any) -> Any:
    """Hugging Face holds a list of spans or relations as one list for each of their fields."""
    if not isinstance(value, dict) or not any(map(_IN_COLUMNS.fullmatch, value)):
        return value
    lengths = {len(column) if isinstance(column, list) else None for column in value.values()}
    if len(lengths) > 1 or None in lengths:
        return value
    return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]

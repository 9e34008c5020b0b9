"""LangExtract's JSONL. It is a language model's output, and so no gold."""

from collections.abc import Iterator
from typing import Any

from ..base.document import Document
from ..base.options import Options
from ..base.quotes import place_quotes
from ..base.suggestions import ANY_SPANS
from .record import Fields, Record, each
from .span_fields import parse_span

BOOKKEEPING = ("extraction_index", "group_index", "token_interval", "alignment_status")


def signature(fields: dict[str, Any]) -> bool:
    items = fields.get("extractions", ...)
    if items in (None, []):
        return "document_id" in fields
    return isinstance(items, list) and isinstance(items[0], dict) and "extraction_text" in items[0]


def read(records: list[Record], options: Options) -> list[Document]:
    return each(records, lambda record: _read_record(record, options))


def _read_record(record: Record, options: Options) -> Iterator[Document]:
    if (text := record.text(options)) is None:
        raise record.not_understood("the record has no text", "Name its key with --text-key")
    items = record.take("extractions") or []
    spans = (_as_span(Fields(item), text, record) for item in items if text)
    mentions = [mention for span in spans for mention in parse_span(span, record, text)]
    document = Document(text, mentions, record.place, record.id(record.take_id("document_id")))
    document.mark, document.is_confirmed, document.was_in_tool = ANY_SPANS, False, False
    place_quotes(document, options.log)
    yield document


def _as_span(item: Fields, text: str, record: Record) -> dict[str, Any]:
    """Its aligner also gives an interval where the words are only similar, or a part of them."""
    quote, interval = str(item.take("extraction_text") or ""), item.take("char_interval") or {}
    span = {"text": quote, "label": item.take("extraction_class")}
    span["attributes"] = {
        name: "|".join(map(str, value)) if isinstance(value, list) else value
        for name, value in (item.take("attributes") or {}).items()
    }
    start, end = interval.get("start_pos"), interval.get("end_pos")
    if None not in (start, end) and text[start:end].casefold().split() == quote.casefold().split():
        span |= {"start": start, "end": end, "text": text[start:end]}
    record.finish("extraction", item)
    return span

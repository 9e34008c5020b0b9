"""UBIAI's export for relations: "tokens" holds the spans, and a relation's ends are their first
tokens."""

from collections import Counter
from dataclasses import replace
from typing import Any

from ..base.document import Document
from ..base.options import Options
from . import text_and_offsets
from .record import Record, each

BOOKKEEPING = ("token_start", "token_end")


def signature(fields: dict[str, Any]) -> str | None:
    spans = fields.get("tokens")
    if not isinstance(fields.get("document"), str) or not isinstance(spans, list):
        return None
    return "tokens" if all(isinstance(s, dict) and "entityLabel" in s for s in spans) else None


def read(records: list[Record], options: Options) -> list[Document]:
    options = replace(options, source_key="tokens")
    return text_and_offsets.read(each(records, _with_ids), options)


def _with_ids(record: Record) -> list[Record]:
    """A token at which two spans start names neither."""
    spans = record.fields.get("tokens") or []
    starts = Counter(span.get("token_start") for span in spans)
    named = [
        {**span, "id": span.get("token_start") if starts[span.get("token_start")] == 1 else ""}
        for span in spans
    ]
    return [replace(record, fields={**record.fields, "tokens": named})]

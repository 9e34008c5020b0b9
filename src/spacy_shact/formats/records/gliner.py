"""GLiNER's training data: words under "tokenized_text", and spans that include their last word."""

from dataclasses import replace
from typing import Any

from ..base.document import Document
from ..base.options import Options
from .record import Record, each
from .span_fields import choose_gold_fields
from .tokens_and_tags import by_document, read_with_spans


def signature(fields: dict[str, Any]) -> str | None:
    return "tokenized_text" if isinstance(fields.get("tokenized_text"), list) else None


def read(records: list[Record], options: Options) -> list[Document]:
    keys = choose_gold_fields(records, options, ["ner"] if "ner" in records[0].fields else None)
    options = replace(options, ends="inclusive")
    return by_document(each(records, lambda record: read_with_spans(record, keys, options)))

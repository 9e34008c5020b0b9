"""GLiNER's training data: words under "tokenized_text", and spans that include their last word."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..base.document import Document, RawMention
from ..base.options import Options
from .json_reader import Record, each
from .span_fields import choose_span_keys, parse_span, read_spans
from .tokens_and_tags import WORD_KEYS, by_document, sentence, words_of


def signature(fields: dict[str, Any]) -> str | None:
    return "tokenized_text" if isinstance(fields.get("tokenized_text"), list) else None


def read(records: list[Record], options: Options) -> list[Document]:
    keys = choose_span_keys(records, options, ["ner"] if "ner" in records[0].fields else None)

    def read_record(record: Record) -> Iterator[tuple[Record, Document]]:
        if (items := read_spans(record, keys)) is None:
            options.log.skip("text that nobody annotated", record.place)
        else:
            words = words_of(record, options, ["tokenized_text", *WORD_KEYS])
            yield record, sentence(record, words, inclusive_spans(items, record.place), options)

    return by_document(each(records, read_record))


def inclusive_spans(items: list[Any], place: str) -> list[RawMention]:
    mentions = (mention for item in items for mention in parse_span(item, place))
    return [replace(m, fragments=tuple((s, e + 1) for s, e in m.fragments)) for m in mentions]

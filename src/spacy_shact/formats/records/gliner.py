"""GLiNER's training data: words under "tokenized_text", and spans that include their last word."""

from collections.abc import Iterator
from typing import Any

from ..base.document import Document
from ..base.options import Options
from .json_reader import Record, each
from .relation_fields import related_mentions
from .span_fields import choose_gold_fields, read_spans
from .tokens_and_tags import WORD_KEYS, by_document, sentence, words_of


def signature(fields: dict[str, Any]) -> str | None:
    return "tokenized_text" if isinstance(fields.get("tokenized_text"), list) else None


def read(records: list[Record], options: Options) -> list[Document]:
    keys = choose_gold_fields(records, options, ["ner"] if "ner" in records[0].fields else None)

    def read_record(record: Record) -> Iterator[tuple[Record, Document]]:
        if (items := read_spans(record, keys)) is None:
            options.log.skip("text that nobody annotated", record.place)
        else:
            words = words_of(record, options, ["tokenized_text", *WORD_KEYS])
            mentions = [m.with_last() for m in related_mentions(record, items, options.log)]
            yield record, sentence(record, words, mentions)

    return by_document(each(records, read_record))

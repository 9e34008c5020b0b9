"""DyGIE's layout, as in SciERC: a record is a document. Its spans and relations are listed by
sentence, count words through the whole document, and include their last word."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from ..base.document import Document
from ..base.options import Options
from .record import Record, each
from .tokens_and_tags import WORD_KEYS, read_sentences, words_of


def signature(fields: dict[str, Any]) -> str | None:
    lists = (key for key in WORD_KEYS if isinstance(fields.get(key), list) and fields[key])
    return next((key for key in lists if isinstance(fields[key][0], list)), None)


def read(records: list[Record], options: Options) -> list[Document]:
    options = replace(options, ends="inclusive")
    return each(records, lambda record: _read_record(record, options))


def _read_record(record: Record, options: Options) -> Iterator[Document]:
    for name in (name for name in ("clusters", "events") if any(record.take(name) or [])):
        options.log.skip(f"{name} of a document", record.place)
    by_sentence = record.take(options.source_key or "ner")
    spans = None if by_sentence is None else [*chain(*by_sentence)]
    relations = [*chain(*record.take("relations") or [])]
    for document in read_sentences(record, words_of(record, options), spans, relations, options):
        yield replace(document, id=record.id(record.take("doc_key")))

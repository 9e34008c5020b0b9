"""DyGIE's layout, as in SciERC: a record is a document. Its spans and relations are listed by
sentence, count words through the whole document, and include their last word."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, chain
from typing import Any

from ..base.document import Document
from ..base.options import Options
from .record import Record, each
from .tokens_and_tags import WORD_KEYS, read_with_spans, words_of


def signature(fields: dict[str, Any]) -> str | None:
    lists = (key for key in WORD_KEYS if isinstance(fields.get(key), list) and fields[key])
    return next((key for key in lists if isinstance(fields[key][0], list)), None)


def read(records: list[Record], options: Options) -> list[Document]:
    options = replace(options, ends="inclusive")
    return each(records, lambda record: _read_record(record, options))


def _read_record(record: Record, options: Options) -> Iterator[Document]:
    fields, key, sentences = record.fields, options.source_key or "ner", words_of(record, options)
    for name in (name for name in ("clusters", "events") if any(record.take(name) or [])):
        options.log.skip(f"{name} of a document", record.place)
    flat = {name: [*chain(*fields[name])] for name in (key, "relations") if fields.get(name)}
    flat = {**fields, **flat, options.text_key or "tokenized_text": [*chain(*sentences)]}
    for _, document in read_with_spans(replace(record, fields=flat), [key], options):
        tokens, firsts = document.tokens or [], accumulate(map(len, sentences), initial=0)
        document.sentence_starts = [tokens[i][0] for i in firsts if i < len(tokens)]
        yield replace(document, id=record.id(record.take("doc_key")))

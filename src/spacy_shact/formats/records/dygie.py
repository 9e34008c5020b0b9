"""DyGIE's layout, as in SciERC: a record is a document. Its spans and relations are listed by
sentence, count words through the whole document, and include their last word."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, chain
from typing import Any

from ..base.document import Document
from ..base.options import Options
from .json_reader import Record, each
from .relation_fields import related_mentions
from .tokens_and_tags import WORD_KEYS, sentence, words_of


def signature(fields: dict[str, Any]) -> str | None:
    lists = (key for key in WORD_KEYS if isinstance(fields.get(key), list) and fields[key])
    return next((key for key in lists if isinstance(fields[key][0], list)), None)


def read(records: list[Record], options: Options) -> list[Document]:
    return each(records, lambda record: _read_record(record, options))


def _read_record(record: Record, options: Options) -> Iterator[Document]:
    fields, key = record.fields, options.source_key or "ner"
    if key not in fields:
        options.log.skip(f"text without {key!r} (--source-key names another key)", record.place)
        return
    sentences = words_of(record, options)
    words = [word for part in sentences for word in part]
    flat = replace(record, fields={"relations": [*chain(*fields.get("relations") or [])]})
    mentions = related_mentions(flat, [*chain(*fields[key])], options.log)
    for name in ("clusters", "events"):
        if any(fields.get(name) or []):
            options.log.skip(f"{name} of a document", record.place)
    document = sentence(record, words, [mention.with_last() for mention in mentions])
    tokens, firsts = document.tokens or [], accumulate(map(len, sentences), initial=0)
    document.sentence_starts = [tokens[i][0] for i in firsts if i < len(tokens)]
    document.id = record.id(fields.get("doc_key"))
    yield document

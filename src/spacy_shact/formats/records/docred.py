"""DocRED's layout: sentences of words, and under "vertexSet" the mentions of each entity."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Any

from ..base.document import Document
from ..base.options import Options
from .record import Record, each
from .tokens_and_tags import read_sentences

BOOKKEEPING = ("pos", "sent_id", "global_pos")


def signature(fields: dict[str, Any]) -> str | None:
    return "vertexSet" if fields.get("vertexSet") is not None else None


def read(records: list[Record], options: Options) -> list[Document]:
    options = replace(options, ends="exclusive")
    return each(records, lambda record: _read_record(record, options))


def _read_record(record: Record, options: Options) -> Iterator[Document]:
    sentences, spans = record.take("sents"), []
    firsts = list(accumulate(map(len, sentences), initial=0))
    for mention in (mention for entity in record.take("vertexSet") for mention in entity):
        start, end = (firsts[mention["sent_id"]] + i for i in mention["pos"])
        spans.append({**mention, "start": start, "end": end, "name": None, "index": None})
    for relation in record.take("labels") or []:
        reason = "relation between entities, which does not say between which of their mentions"
        options.log.skip(reason, record.place, str(relation.get("r", "")))
    for document in read_sentences(record, sentences, spans, [], options):
        yield replace(document, id=record.id(record.take("title")))

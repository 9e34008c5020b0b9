"""The output of spaCy's `Doc.to_json()`."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from ...spans.keys import ENTS, candidates_key, fragments_key
from ..base.document import Document
from ..base.input_file import BrokenFile
from ..base.offset_units import resolve_offsets
from ..base.options import Options
from ..base.suggestions import ANY_SPANS
from ..records.record import Record, each
from ..records.text_and_offsets import text_document
from .docbin import choose_key


def signature(fields: dict[str, Any]) -> str | None:
    tokens = fields.get("tokens")
    first = tokens[0] if isinstance(tokens, list) and tokens else None
    has_no_words = isinstance(first, dict) and "start" in first and "text" not in first
    if "text" in fields and isinstance(fields.get("spans"), dict):
        return "spans"
    return "tokens" if has_no_words and not isinstance(fields.get("spans"), list) else None


def read(records: list[Record], options: Options) -> list[Document]:
    key = choose_key([_outline(records)], records[0].source.place, options)

    def read_record(record: Record) -> Iterator[Document]:
        fields, spans = record.fields, record.fields.get("spans") or {}
        items = record.take(ENTS if key == ENTS else f"spans.{key}")
        if items is None:
            options.log.skip("text that nobody annotated", record.place)
            return
        if record.take(f"spans.{fragments_key(key)}"):
            options.log.lose("fragments, whose ids Doc.to_json() does not keep", record.place)
        document = text_document(record, items, options)
        if _is_predicted(spans, key):
            document.mark, document.is_confirmed = ANY_SPANS, False
            record.take(f"spans.{candidates_key(key)}")
        if {*map(_name, fields.get(ENTS) or [])} <= {*map(_name, items)}:
            record.take(ENTS)
        tokens = [(int(t["start"]), int(t["end"])) for t in record.take("tokens") or []]
        edges = [0, *(edge for token in tokens for edge in token), len(document.text)]
        if any(a > b for a, b in pairwise(edges)):
            raise BrokenFile(record.place, "the tokens do not fit the text. Export it again.")
        document.tokens, document.provenance = tokens or None, None
        document.sentence_starts = [int(part["start"]) for part in record.take("sents") or []]
        yield document

    return resolve_offsets(each(records, read_record), options)


def _is_predicted(groups: dict[str, Any], key: str) -> bool:
    """JSON keeps no record of who wrote a span. But only a model leaves its candidates."""
    keys = groups if key == ENTS else [key]
    return any(groups.get(candidates_key(name)) is not None for name in keys)


def _name(span: Any) -> Any:
    return (span["start"], span["end"], span["label"]) if isinstance(span, dict) else (*span[:3],)


def _outline(records: list[Record]) -> Doc:
    """A Doc with the file's span groups and entities, each filled if any record fills it."""
    doc = Doc(Vocab(), words=["word"])
    span = Span(doc, 0, 1, "label")
    for key, items in each(records, lambda record: (record.fields.get("spans") or {}).items()):
        if not doc.spans.get(key):
            doc.spans[key] = [span] * bool(items)
    if any("ents" in record.fields for record in records):
        doc.set_ents([span] * any(record.fields.get("ents") for record in records))
    return doc

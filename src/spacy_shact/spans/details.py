"""The attributes of mentions, and the relations between them, as a Doc stores them.

Each kind is a table in the `attrs["rows"]` of an empty span group. A Doc that has the group
was annotated for that kind, so what its table lacks is not there.

    doc.spans[key_attributes]   [mention, {name: True or a string}]
    doc.spans[key_relations]    [head, tail, label, score or None]

A mention is [label, start_char, end_char, ...] with two offsets for each fragment. So the
tables hold when tokens are merged, and when spans are sorted or removed.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from spacy.tokens import Doc, SpanGroup

from .discontinuous import MentionKey
from .keys import attributes_key, relations_key, span_keys

Attributes = dict[str, bool | str]


class RelationKey(NamedTuple):
    head: MentionKey
    tail: MentionKey
    label: str


def read_attributes(doc: Doc, spans_key: str) -> dict[MentionKey, Attributes] | None:
    """RETURNS None if the Doc was not annotated for attributes."""
    rows = _read(doc, attributes_key(spans_key))
    if rows is None:
        return None
    return {MentionKey.from_row(mention): dict(values) for mention, values in rows}


def read_relations(doc: Doc, spans_key: str) -> dict[RelationKey, float | None] | None:
    """RETURNS each relation's score, or None if the Doc was not annotated for relations."""
    if (rows := _read(doc, relations_key(spans_key))) is None:
        return None
    return {
        RelationKey(MentionKey.from_row(head), MentionKey.from_row(tail), label): score
        for head, tail, label, score in rows
    }


def write_details(
    doc: Doc,
    spans_key: str,
    attributes: Mapping[MentionKey, Attributes] | None,
    relations: Mapping[RelationKey, float | None] | None,
) -> None:
    """Keys are in characters. None removes that kind from the Doc."""
    doc.spans.data.pop(attributes_key(spans_key), None)
    doc.spans.data.pop(relations_key(spans_key), None)
    if attributes is not None:
        rows = ([key.to_row(), values] for key, values in attributes.items() if values)
        _write(doc, attributes_key(spans_key), rows)
    if relations is not None:
        links = (
            [h.to_row(), t.to_row(), label, score] for (h, t, label), score in relations.items()
        )
        _write(doc, relations_key(spans_key), links)


def copy_details(whole: Doc, part: Doc, start_char: int) -> None:
    """Give a part of a Doc, which starts at `start_char`, the rows that lie within it."""
    end_char = start_char + (part[-1].idx + len(part[-1]) if len(part) else 0)

    def fits(*keys: MentionKey) -> bool:
        return all(start_char <= key.start and key.end <= end_char for key in keys)

    for spans_key in span_keys([whole]):
        attributes, relations = read_attributes(whole, spans_key), read_relations(whole, spans_key)
        write_details(
            part,
            spans_key,
            attributes and {k.moved(-start_char): v for k, v in attributes.items() if fits(k)},
            relations
            and {
                RelationKey(head.moved(-start_char), tail.moved(-start_char), label): score
                for (head, tail, label), score in relations.items()
                if fits(head, tail)
            },
        )


def _read(doc: Doc, key: str) -> list[list[Any]] | None:
    return doc.spans[key].attrs.get("rows") if key in doc.spans else None


def _write(doc: Doc, key: str, rows: Iterable[list[Any]]) -> None:
    doc.spans[key] = SpanGroup(doc, name=key, attrs={"rows": list(rows)})

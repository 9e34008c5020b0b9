"""Relations in JSON: doccano's, Prodigy's, DyGIE's, and those of scripts."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..base.mention import Details, RawMention, as_text, relate
from ..base.skip_log import SkipLog
from .record import Fields, Record
from .span_fields import parse_span, whole_number

_END_KEYS = [
    *(("from_id", "to_id"), ("head_span", "child_span"), ("head", "tail"), ("head", "child")),
    *(("source", "target"), ("subject", "object"), ("arg1", "arg2")),
]
_LABEL_KEYS = ("label", "type", "relation", "relationLabel")


def related_mentions(
    record: Record, items: Sequence[Any], log: SkipLog, text: str = ""
) -> list[RawMention]:
    """RETURNS the mentions of `items`, with the record's relations between them."""
    with_ids: list[tuple[Any, RawMention]] = []
    for index, item in enumerate(items):
        id = item.get("id") if isinstance(item, dict) else None
        with_ids += [(index if id is None else id, m) for m in parse_span(item, record, text)]
    read_relations(record, with_ids, log)
    return [mention for _, mention in with_ids]


def read_relations(
    record: Record, with_ids: Iterable[tuple[Any, RawMention]], log: SkipLog
) -> None:
    """A relation names its ends by their ids, or by their offsets, with or without the label."""
    if not (relations := record.take("relations")):
        return
    named: dict[Any, Details] = {}
    for id, mention in with_ids:
        offsets = sum(mention.fragments, ())
        for name in (None if id is None else _name(id), offsets, (*offsets, mention.label)):
            named.setdefault(name, mention.details)
    for given in relations:
        relation = Fields(given if isinstance(given, dict) else {}, taken={"id"})
        if parts := _parse(given, relation):
            head, tail = (_without_stale_label(end, named) for end in parts[:2])
            relate(named, head, tail, parts[2], record.place, log)
            record.finish("relation", relation)
        else:
            log.skip("relation in a layout that is not known", record.place, f"{given!r:.80}")


def _without_stale_label(end: Any, named: dict[Any, Details]) -> Any:
    """Whoever relabels a span may leave the old label in a relation's copy of it."""
    has_label = isinstance(end, tuple) and end and isinstance(end[-1], str)
    return end[:-1] if has_label and end not in named else end


def relation_ends(record: Record) -> list[Any]:
    given = record.fields.get("relations") or []
    parsed = (_parse(x, Fields(x)) for x in given if isinstance(x, dict))
    return [end for parts in parsed if parts for end in parts[:2]]


def _parse(given: Any, relation: Fields) -> tuple[Any, Any, Any] | None:
    """RETURNS the names of the head and the tail, and the label."""
    if isinstance(given, list) and [*map(type, given[:5])] == [int, int, int, int, str]:
        return tuple(given[:2]), tuple(given[2:4]), given[4]
    for head, tail in _END_KEYS:
        if head in relation.fields and tail in relation.fields:
            label = relation.take(*filter(relation.fields.get, _LABEL_KEYS))
            return _name(relation.take(head)), _name(relation.take(tail)), label
    return None


def _name(end: Any) -> Any:
    """An end is a span's id, its index if the spans have none, or its offsets."""
    if isinstance(end, dict):
        cuts = (part.get(key) for part in end.get("fragments") or [end] for key in ("start", "end"))
        return *map(whole_number, cuts), *filter(None, [end.get("label")])
    if isinstance(end, list):
        return *map(whole_number, end[:2]), *end[2:3]
    return as_text(end)

"""Relations in JSON: doccano's, Prodigy's, DyGIE's, and those of scripts."""

from collections.abc import Sequence
from typing import Any

from ..base.details import Details, relate
from ..base.document import RawMention
from ..base.skip_log import SkipLog
from .json_reader import Record
from .span_fields import parse_span

_END_KEYS = [
    *(("from_id", "to_id"), ("head_span", "child_span"), ("head", "tail")),
    *(("source", "target"), ("subject", "object"), ("arg1", "arg2")),
]


def related_mentions(
    record: Record, items: Sequence[Any], log: SkipLog, text: str = ""
) -> list[RawMention]:
    """RETURNS the mentions of `items`, with the record's relations between them."""
    mentions = []
    named: dict[Any, Details] = {}
    for index, item in enumerate(items):
        found = parse_span(item, record.place, text)
        mentions += found
        id = item.get("id") if isinstance(item, dict) else None
        for mention in found:
            cuts = sum(mention.fragments, ())
            for name in (str(index if id is None else id), cuts, (*cuts, mention.label)):
                named.setdefault(name, mention.details)
    for relation in record.fields.get("relations") or []:
        if parts := _parse(relation):
            relate(named, *parts, record.place, log)
        else:
            log.skip("relation in a layout that is not known", record.place, f"{relation!r:.80}")
    return mentions


def _parse(relation: Any) -> tuple[Any, Any, Any] | None:
    """RETURNS the names of the head and the tail, and the label."""
    if isinstance(relation, list) and [*map(type, relation[:5])] == [int, int, int, int, str]:
        return tuple(relation[:2]), tuple(relation[2:4]), relation[4]
    for head, tail in _END_KEYS if isinstance(relation, dict) else []:
        if head in relation and tail in relation:
            label = next(filter(None, map(relation.get, ("label", "type", "relation"))), None)
            return _name(relation[head]), _name(relation[tail]), label
    return None


def _name(end: Any) -> Any:
    """An end is a span's id, its index if the spans have none, or its offsets."""
    if isinstance(end, dict):
        cuts = (part.get(key) for part in end.get("fragments") or [end] for key in ("start", "end"))
        return *cuts, *filter(None, [end.get("label")])
    return tuple(end[:3]) if isinstance(end, list) else str(end)

"""What writers take. All offsets count Python's characters, end exclusive."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .document import DISPUTED, Extent, Fragments

WHY = "why"  # the field that says why a text was chosen for annotation


@dataclass(frozen=True)
class ExportSpan:
    label: str
    fragments: Fragments
    score: float | None = None
    kb_id: str | None = None
    attributes: Mapping[str, str | bool] = field(default_factory=dict)


class ExportRelation(NamedTuple):
    head: int  # an index into the mentions
    tail: int
    label: str
    score: float | None = None


@dataclass
class ExportDoc:
    id: Any
    text: str
    mentions: list[ExportSpan]
    tokens: list[Extent] | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    relations: list[ExportRelation] | None = None  # None if no text of its file can have any

    def held_by(self, tool: str, holds: Collection[str], left_out: Counter[str]) -> "ExportDoc":
        """RETURNS the part that a tool can hold, and counts the rest in `left_out`.

        holds: of "discontinuous", "ids", "attributes", "relations" and "meta".
        """
        kept = [
            i
            for i, m in enumerate(self.mentions)
            if len(m.fragments) == 1 or "discontinuous" in holds
        ]
        index = {old: new for new, old in enumerate(kept)}
        mentions = [self.mentions[i] for i in kept]
        relations = [
            relation._replace(head=index[relation.head], tail=index[relation.tail])
            for relation in self.relations or []
            if "relations" in holds and relation.head in index and relation.tail in index
        ]
        kind = "relation of a discontinuous mention" if "relations" in holds else "relation"
        lost = {
            "discontinuous mention": len(self.mentions) - len(kept),
            kind: len(self.relations or []) - len(relations),
        }
        if "ids" not in holds:
            lost["concept id"] = sum(bool(m.kb_id) for m in mentions)
            mentions = [replace(m, kb_id=None) for m in mentions]
        if "attributes" not in holds:
            lost["attribute"] = sum(len(m.attributes) for m in mentions)
            mentions = [replace(m, attributes={}) for m in mentions]
        if "meta" not in holds:
            lost |= {f"field {key!r}": 1 for key in self.meta if key not in (WHY, DISPUTED)}
        left_out.update({f"{what}, which {tool} cannot hold": n for what, n in lost.items() if n})
        return replace(self, mentions=mentions, relations=self.relations and relations)

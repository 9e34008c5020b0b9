"""What writers take. All offsets count Python's characters, end exclusive."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

from .document import DISPUTED
from .mention import Extent, RawMention, RawRelation
from .suggestions import mark

WHY = "why"  # the field that says why a text was chosen for annotation
# Where a passage lies in its document. Its id says the same.
PLACE_FIELDS = ("source_doc", "source_start", "source_end")


@dataclass
class ExportDoc:
    id: Any
    text: str
    mentions: list[RawMention]
    tokens: list[Extent] | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    has_relations: bool = False  # whether any text of its file can have them

    @property
    def mark(self) -> str:
        return mark(self.text, self.mentions)

    def relations(self) -> list[tuple[int, int, RawRelation]]:
        """RETURNS each after its head and its tail, as indices into the mentions."""
        index = {mention.details: i for i, mention in enumerate(self.mentions)}
        return [(i, index[link.tail], link) for head, i in index.items() for link in head.links]

    def held_by(self, tool: str, holds: Collection[str], left_out: Counter[str]) -> "ExportDoc":
        """RETURNS the part that a tool can hold, and counts the rest in `left_out`.

        holds: of "discontinuous", "ids", "attributes", "relations" and "meta".
        """
        kept = [m for m in self.mentions if len(m.fragments) == 1 or "discontinuous" in holds]
        lost = Counter({"discontinuous mention": len(self.mentions) - len(kept)})
        copies = {mention.details: replace(mention.details, links=[]) for mention in kept}
        for details in copies.values():
            if "ids" not in holds and details.kb_id:
                lost["concept id"] += 1
                details.kb_id = None
            if "attributes" not in holds:
                lost["attribute"] += len(details.attributes)
                details.attributes = {}
        for head, link in ((m.details, link) for m in self.mentions for link in m.details.links):
            if "relations" not in holds:
                lost["relation"] += 1
            elif head in copies and link.tail in copies:
                copies[head].links.append(link._replace(tail=copies[link.tail]))
            else:
                lost["relation of a discontinuous mention"] += 1
        if "meta" not in holds:
            own = (WHY, DISPUTED, *PLACE_FIELDS)
            lost.update(f"field {key!r}" for key in self.meta if key not in own)
        left_out.update({f"{what}, which {tool} cannot hold": n for what, n in lost.items() if n})
        return replace(self, mentions=[replace(m, details=copies[m.details]) for m in kept])

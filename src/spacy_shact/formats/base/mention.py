"""A mention in characters, as readers give it and writers take it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

from .skip_log import SkipLog

Extent = tuple[int, int]
Fragments = tuple[Extent, ...]  # one, unless the mention is discontinuous
UNNAMED_RELATION = "related"
_ID_NAME = re.compile(
    r"(kb|concept|mesh|umls|wikidata|ncbi|db)[ _-]?(id|identifier|gene|taxonomy)?"
    r"|identifier|identity|cui|qid|iri|normali[sz]ation",
    re.IGNORECASE,
)
# With or without the name of a knowledge base, as in Wikidata:NULL.
_NO_ID = re.compile(r"([\w.-]+:\s*)?(|-|-1|none|nil|null|nan|n/a|cui-less)", re.IGNORECASE)


class RawRelation(NamedTuple):
    label: str
    tail: "Details"
    place: str = ""
    score: float | None = None


@dataclass(eq=False, slots=True)
class Details:
    """What a mention has besides its label. Its copies share it, so that a relation follows a
    mention that is moved or relabelled."""

    kb_id: str | None = None
    attributes: dict[str, str | bool] = field(default_factory=dict)
    links: list[RawRelation] = field(default_factory=list)  # of which this is the head
    target: float | None = None  # a teacher's score
    score: float | None = None  # a model's, for writers
    kb_score: float | None = None

    def set_id(self, value: object) -> None:
        ids = str(value).strip().split("|") if isinstance(value, str | int) else []
        if known := [id for id in ids if not _NO_ID.fullmatch(id.strip())]:
            self.kb_id = "|".join(known)

    def set_attribute(self, name: str, value: object) -> None:
        """A flag that is false is no attribute, as in brat."""
        text = "" if value is None else str(value).strip()
        if text.lower() not in ("", "false"):
            self.attributes[name] = text.lower() == "true" or text

    def set_field(self, name: str, value: object) -> None:
        """For tools in which the user names the fields. The name tells an id from an attribute."""
        if is_id_name(name):
            self.set_id(value)
        else:
            self.set_attribute(name, value)


@dataclass(frozen=True, slots=True)
class RawMention:
    """Two mentions are equal if they give the same label to the same characters."""

    label: str
    fragments: Fragments
    place: str = field(default="", compare=False)
    quote: str | None = field(default=None, compare=False)  # what the file says its text is
    details: Details = field(default_factory=Details, compare=False)

    @property
    def start(self) -> int:
        return self.fragments[0][0]

    @property
    def end(self) -> int:
        return self.fragments[-1][1]

    def moved(self, by: int) -> "RawMention":
        return replace(self, fragments=tuple((s + by, e + by) for s, e in self.fragments))

    def with_last(self) -> "RawMention":
        """For a file whose ends are inclusive."""
        return replace(self, fragments=tuple((s, e + 1) for s, e in self.fragments))

    def describe(self, text: str) -> str:
        words = " ... ".join(text[s : min(e, s + 40)] for s, e in self.fragments[:5])
        return f"{words!r} {self.label}"


@lru_cache(maxsize=1024)
def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def relate(
    named: Mapping[Any, Details], head: object, tail: object, label: Any, place: str, log: SkipLog
) -> None:
    """named: the mentions, by what the file calls them."""
    if head in named and tail in named:
        label = str(label or UNNAMED_RELATION).strip()
        named[head].links.append(RawRelation(label, named[tail], place))
    else:
        log.skip("relation with an end that is no span", place, str(label or ""))

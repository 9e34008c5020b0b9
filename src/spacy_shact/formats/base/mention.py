"""A mention in characters, as readers give it and writers take it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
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
# How corpora and tables say that there is no concept: also as Wikidata:NULL, <NIL> or --NME--.
_NO_CONCEPT = r"-1|none|nil(_\w+|-?\d{3,})?|null|nan|n/a|(?-i:NA)|nme|cui-?less|unk|unknown"
_NO_ID = re.compile(rf"([\w.-]+:)?[\W_]*|(.*[:/])?[\W_]{{0,3}}({_NO_CONCEPT})[\W_]*", re.IGNORECASE)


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
        self.kb_id = concept_id(value) or self.kb_id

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

    def at(self, fragments: Fragments) -> "RawMention":
        return RawMention(self.label, fragments, self.place, self.quote, self.details)

    def moved(self, by: int) -> "RawMention":
        return self.at(tuple((start + by, end + by) for start, end in self.fragments))

    def with_last(self) -> "RawMention":
        """For a file whose ends are inclusive."""
        return self.at(tuple((start, end + 1) for start, end in self.fragments))

    def describe(self, text: str) -> str:
        words = " ... ".join(text[s : min(e, s + 40)] for s, e in self.fragments[:5])
        return f"{words!r} {self.label}"


def concept_id(value: object) -> str:
    """RETURNS "" for none. Several ids are given as a list or with bars, and come with bars."""
    if isinstance(value, list):
        value = "|".join(map(concept_id, value))
    ids = as_text(value).strip().split("|") if isinstance(value, str | int | float) else []
    return "|".join(id for id in ids if not all(map(_NO_ID.fullmatch, id[:500].split(","))))


def as_text(value: object) -> str:
    """A DataFrame's column of whole numbers holds 7.0, if one of them is missing."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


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

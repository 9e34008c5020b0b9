"""What annotators mark on a mention besides its label: a concept id, attributes and relations."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from .skip_log import SkipLog

UNNAMED_RELATION = "related"
_ID_NAME = re.compile(
    r"(kb|concept|mesh|umls|wikidata|ncbi|db)[ _-]?(id|identifier|gene|taxonomy)?"
    r"|identifier|identity|cui|qid|iri|normali[sz]ation",
    re.IGNORECASE,
)
_NO_ID = ("", "-", "-1", "none", "nil", "null", "cui-less")


class Link(NamedTuple):
    label: str
    tail: "Details"
    place: str


@dataclass(eq=False, slots=True)
class Details:
    """Shared by the copies of a mention, so it follows one that is moved or relabelled."""

    kb_id: str | None = None
    attributes: dict[str, str | bool] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)  # the relations of which this is the head
    target: float | None = None  # a teacher's score

    def set_id(self, value: object) -> None:
        if isinstance(value, str | int) and str(value).strip().lower() not in _NO_ID:
            self.kb_id = str(value).strip()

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


@lru_cache(maxsize=1024)
def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def relate(
    named: Mapping[Any, Details], head: object, tail: object, label: Any, place: str, log: SkipLog
) -> None:
    """named: the mentions, by what the file calls them."""
    if head in named and tail in named:
        named[head].links.append(Link(str(label or UNNAMED_RELATION).strip(), named[tail], place))
    else:
        log.skip("relation with an end that is no span", place, str(label or ""))

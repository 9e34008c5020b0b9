"""The brackets of CoNLL-U's `Entity=`, as GUM and CorefUD write them.

    # global.Entity = GRP-etype-identity
    1   mayor   ...   Entity=(1-person              opens a mention of entity 1
    2   of      ...   _
    3   Leeds   ...   Entity=(2-place-Leeds)1)      a mention of one word, and the end of the first

The parts of a discontinuous mention open with `(1[1/2]` and `(1[2/2]`.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from ..base.input_file import BrokenFile
from ..base.mention import Extent, RawMention
from ..base.skip_log import SkipLog

ATTRIBUTE = "Entity"
DECLARATION = re.compile(r"#\s*global\.Entity\s*=\s*(\S+)")
USUAL_FIELDS = ["eid", "etype", "head", "other"]
_LABEL_FIELDS = ("etype", "entity")
_BRACKET = re.compile(r"\((?P<opening>[^()]+)(?P<is_closed>\))?|(?P<closing>[^()]+)\)")
_PART = re.compile(r"\[(\d+)/(\d+)\]")


class BracketCell(NamedTuple):
    place: str
    extent: Extent  # in words. It is empty on a row such as 5.1, which is no word.
    brackets: str


class _Pair(NamedTuple):
    place: str
    extent: Extent
    fields: dict[str, str]


def read_mentions(
    cells: Iterable[BracketCell], field_names: list[str], log: SkipLog
) -> Iterator[RawMention]:
    """Yield the mentions of one sentence, in words."""
    earlier_parts: dict[str, list[Extent]] = {}  # by entity
    for place, extent, fields in _pairs(cells, field_names):
        entity, extents = _entity(fields), [extent]
        if part := _PART.search(entity):
            entity = entity[: part.start()]
            earlier_parts.setdefault(entity, []).append(extent)
            if part[1] != part[2]:
                continue
            extents = earlier_parts.pop(entity)
        label = next(filter(None, map(fields.get, _LABEL_FIELDS)), "")
        fragments = tuple((start, end) for start, end in extents if start < end)
        if not fragments:
            log.skip("mention with no words, such as a dropped pronoun", place)
        elif label in ("", "_"):
            log.lose("mention without a label in its field etype", place)
        else:
            mention = RawMention(unquote(label), fragments, place)
            if fields.get("identity", "_") != "_":
                mention.details.set_id(unquote(fields["identity"]))
            unread = (n for n, v in fields.items() if v and n not in (*_LABEL_FIELDS, "identity"))
            log.not_read(f"field of {ATTRIBUTE}=", unread, place)
            yield mention


def _entity(fields: dict[str, str]) -> str:
    return fields.get("GRP") or fields.get("eid", "")


def _pairs(cells: Iterable[BracketCell], field_names: list[str]) -> list[_Pair]:
    """RETURNS them as they close. One closes by its entity or, in older files, by all its text."""
    opened: list[tuple[str, _Pair]] = []
    pairs = []
    for place, extent, brackets in cells:
        if _BRACKET.sub("", brackets):
            raise BrokenFile(place, f"{brackets!r:.60} is not brackets such as (1-person or 1).")
        for opening, is_closed, closing in _BRACKET.findall(brackets):
            if opening:
                values = opening.split("-", len(field_names) - 1)
                fields = dict(zip(field_names, values, strict=False))
                opened.append((opening, _Pair(place, extent, fields)))
            if is_closed or closing:
                for i in reversed(range(len(opened))):
                    text, pair = opened[i]
                    if is_closed or closing in (text, _entity(pair.fields)):
                        break
                else:
                    raise BrokenFile(place, f"{closing!r:.40}) closes no bracket of its sentence.")
                del opened[i]
                pairs.append(pair._replace(extent=(pair.extent[0], extent[1])))
    for text, pair in opened:
        raise BrokenFile(pair.place, f"({text!r:.40} is not closed within its sentence.")
    return pairs

"""`entities`: who and what a Doc is about."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import regex
from spacy.tokens import Doc

from ..spans.keys import DEFAULT_KEY
from ..spans.mentions import GAP, Mention, mention_key, mentions
from ..text.line_breaks import WORD_BREAK
from ..text.name_search import Parts, is_word
from ..text.normalize import Edited, plain_edits
from .grouping import group_mentions

_BROKEN_WORD = regex.compile(rf"(?<=\p{{Ll}})-{WORD_BREAK}(?=\p{{Ll}})")


@dataclass(eq=False, repr=False)
class Entity:
    """One person, place or thing, with all its mentions in a Doc."""

    name: str  # its fullest mention, on one line and without markup
    label: str
    kb_id: str | None
    mentions: list[Mention]  # in reading order

    def to_dict(self) -> dict[str, Any]:
        """Plain values: a row for pandas or JSON."""
        scores = [mention.score for mention in self.mentions if mention.score is not None]
        return {
            "name": self.name,
            "label": self.label,
            "kb_id": self.kb_id,
            "score": max(scores, default=None),
            "n_mentions": len(self.mentions),
            "names": list(dict.fromkeys(map(_plain_text, self.mentions))),
            "offsets": [[mention.start_char, mention.end_char] for mention in self.mentions],
        }

    def __repr__(self) -> str:
        return f"Entity({self.name!r}, {self.label!r}, n_mentions={len(self.mentions)})"


def entities(doc: Doc, *, spans_key: str = DEFAULT_KEY) -> list[Entity]:
    """Group the mentions of one thing, and return the groups in the order of their first mentions.

    Mentions join if they have the same concept id or the same name, if one abbreviates the other,
    or if a shorter name fits only one longer one. Different ids or labels never join, and a
    pronoun stays alone.
    """
    found = mentions(doc, spans_key=spans_key)
    keys, ids = list(map(mention_key, found)), [mention.kb_id or "" for mention in found]
    groups = group_mentions(Parts(doc.text), keys, ids)
    return [_entity([found[number] for number in group]) for group in groups]


def _entity(own: list[Mention]) -> Entity:
    names = Counter(map(_plain_text, own))

    def fullness(name: str) -> tuple[int, bool, int]:
        return sum(map(is_word, name)), not name.isupper(), names[name]

    kb_id = next((mention.kb_id for mention in own if mention.kb_id), None)
    return Entity(max(names, key=fullness), own[0].label, kb_id, own)


def _plain_text(mention: Mention) -> str:
    text = GAP.join(fragment.text for fragment in mention.fragments)
    if not (text.isascii() and text.replace(" ", "").isalnum()) and (edits := plain_edits(text)):
        text = Edited.of(text, edits).text
    return " ".join(_BROKEN_WORD.sub("", text).split())

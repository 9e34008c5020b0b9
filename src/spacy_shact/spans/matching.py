"""The one match of a Doc's results against its gold, from which every score is counted."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from spacy.scorer import PRFScore

from .annotation import Annotation
from .details import RelationKey
from .discontinuous import MentionKey

Item = TypeVar("Item")
AttributeKey = tuple[MentionKey, str, bool | str]  # with the attribute's name and value


@dataclass
class Match(Generic[Item]):
    right: set[Item]
    false: set[Item]
    missed: set[Item]

    def counts(self, keep: Callable[[Item], bool] = lambda item: True) -> PRFScore:
        tp, fp, fn = (sum(map(keep, items)) for items in (self.right, self.false, self.missed))
        return PRFScore(tp=tp, fp=fp, fn=fn)


def _match(found: Iterable[Item], expected: Iterable[Item]) -> Match[Item]:
    found, expected = set(found), set(expected)
    return Match(found & expected, found - expected, expected - found)


def match_mentions(found: Iterable[MentionKey], gold: Annotation) -> Match[MentionKey]:
    """Both sides count in one unit. In words, `gold.unaligned` is missed too, and not listed."""
    return _match(filter(gold.judges, found), gold.mentions)


def match_ids(found: Annotation, gold: Annotation) -> Match[tuple[MentionKey, str]]:
    """Over the mentions that have an id in the gold, and were found with the right ends. So
    recall is the share of those with the right id."""
    theirs = {mention.cuts: found.kb_ids.get(mention) for mention in found.mentions}
    theirs |= {mention.cuts: kb_id for mention, kb_id in found.kb_ids.items()}
    expected = [
        (mention, kb_id) for mention, kb_id in gold.kb_ids.items() if mention.cuts in theirs
    ]
    return _match([(m, kb_id) for m, _ in expected if (kb_id := theirs[m.cuts])], expected)


def match_attributes(found: Annotation, gold: Annotation) -> Match[AttributeKey]:
    """Over the mentions that were found rightly, if the gold was annotated for attributes."""
    right = set(found.mentions) & set(gold.mentions) if gold.attributes is not None else set()

    def values(side: Annotation) -> list[AttributeKey]:
        table = side.attributes or {}
        return [(m, *pair) for m in right & table.keys() for pair in table[m].items()]

    return _match(values(found), values(gold))


def match_relations(found: Annotation, gold: Annotation) -> Match[RelationKey]:
    """Strictly: the direction, the label, and the ends and labels of both mentions."""
    judged = (r for r in found.relations or [] if gold.judges(r.head) and gold.judges(r.tail))
    return _match([] if gold.relations is None else judged, gold.relations or [])

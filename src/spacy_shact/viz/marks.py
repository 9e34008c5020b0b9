"""What a picture says of each mention and each relation, apart from where it is drawn."""

from collections import defaultdict
from dataclasses import dataclass

from ..evaluation.analyzed_doc import AnalyzedDoc
from ..evaluation.error_causes import (
    ATTRIBUTES,
    FALSE,
    IDS,
    MISSED,
    RELATIONS,
    Error,
    attribute_text,
)
from ..spans.discontinuous import Cuts, MentionKey
from .text_layout import INK, WRONG, label_colour, printable

NEAR_MISS = 0.2
_NAME_CHARS = 40


@dataclass
class Mark:
    mention: MentionKey  # in letters
    cuts: Cuts  # in words
    kind: str  # "accepted", "near-miss" or "gold"
    caption: str
    colour: str


@dataclass
class Link:
    head: MentionKey
    tail: MentionKey
    texts: tuple[str, str]  # of the two, for where one is in another row
    kind: str  # "accepted" or "gold"
    caption: str
    colour: str


def details_of(doc: AnalyzedDoc, mention: MentionKey) -> list[str]:
    """RETURNS a result's concept id and attributes."""
    values = (doc.found.attributes or {}).get(mention, {})
    kb_id = doc.found.kb_ids.get(mention)
    return [*filter(None, [kb_id]), *(attribute_text(*pair) for pair in values.items())]


def scored(label: str, score: float | None, alone: float | None = None) -> str:
    return printable(label, _NAME_CHARS) + ("" if score is None else f" {_scores(score, alone)}")


def _scores(score: float, alone: float | None) -> str:
    return f"{score:.2f}" + ("" if alone is None else f", alone {alone:.2f}")


def _notes(details: list[str], faults: list[Error]) -> list[str]:
    """RETURNS each detail, marked if it is wrong, and then those that only the gold has."""
    missed = [error for error in faults if error.kind == MISSED]
    marks = {error.label: " ✗" for error in faults if error.kind == FALSE}
    marks |= {e.other_label: f" ✗ gold {scored(e.label, None)}" for e in missed if e.other_label}
    notes = [scored(detail, None) + marks.get(detail, "") for detail in details]
    return notes + [f"missed {scored(e.label, None)}" for e in missed if not e.other_label]


def list_marks(doc: AnalyzedDoc, errors: list[Error]) -> list[Mark]:
    """RETURNS them in the order in which they get lanes."""
    own = {(e.kind, e.mention): e for e in errors if e.topic not in (IDS, ATTRIBUTES, RELATIONS)}
    on_words = defaultdict(list)  # an id is judged also where the label is wrong
    for error in errors:
        if error.topic in (IDS, ATTRIBUTES):
            on_words[error.mention.cuts].append(error)
    labels, marks = doc.record.labels or sorted(doc.found.labels), []

    def add(mention: MentionKey, kind: str, caption: str) -> None:
        colour = WRONG if kind == "gold" else label_colour(mention.label, labels)
        marks.append(Mark(mention, doc.in_words(mention), kind, caption, colour))

    for mention in doc.found.mentions:
        caption = scored(mention.label, doc.found.scores.get(mention), doc.alone.get(mention))
        if false := own.get((FALSE, mention)):
            caption += f" ✗ {false.cause}"
        elif doc.gold is not None and doc.gold.judges(mention):
            caption += " ✓"
        faults = [e for e in on_words[mention.cuts] if e.topic == IDS or e.mention == mention]
        notes = _notes(details_of(doc, mention), faults)
        add(mention, "accepted", " · ".join([caption, *notes]))
    found = set(doc.found.mentions)
    for mention, score in doc.scores.items():
        is_near = score >= NEAR_MISS or mention in doc.alone
        if is_near and mention not in found and (MISSED, mention) not in own:
            add(mention, "near-miss", scored(mention.label, score, doc.alone.get(mention)))
    for error in (error for error in own.values() if error.kind == MISSED):
        detail = f" ({_scores(error.score, doc.alone.get(error.mention))})" if error.score else ""
        add(error.mention, "gold", f"gold {scored(error.label, None)}: {error.cause}{detail}")
    return sorted(marks, key=lambda mark: (mark.kind == "near-miss", mark.cuts[-1] - mark.cuts[0]))


def list_links(doc: AnalyzedDoc, errors: list[Error]) -> list[Link]:
    """RETURNS them in the order in which they get lanes."""
    errors = [error for error in errors if error.topic == RELATIONS]
    false = {(e.mention, e.tail, e.label): e.cause for e in errors if e.kind == FALSE}
    gold, links = doc.gold, []

    def add(head: MentionKey, tail: MentionKey, kind: str, caption: str) -> None:
        first, second = (printable(doc.quote(end.cuts), 24) for end in (head, tail))
        colour = WRONG if kind == "gold" else INK
        links.append(Link(head, tail, (first, second), kind, caption, colour))

    for relation in doc.found.relations or []:
        head, tail, label = relation
        caption = scored(label, doc.relation_scores.get(relation))
        if relation in false:
            caption += f" ✗ {false[relation]}"
        elif gold and gold.relations is not None and gold.judges(head) and gold.judges(tail):
            caption += " ✓"
        add(head, tail, "accepted", caption)
    for error in errors:
        if error.kind == MISSED and error.tail is not None:
            add(
                error.mention,
                error.tail,
                "gold",
                f"gold {scored(error.label, None)}: {error.cause}",
            )
    return sorted(links, key=lambda link: abs(link.head.start - link.tail.start))

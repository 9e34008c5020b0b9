"""`mentions` and `relations`: a Doc's results as objects, and writing such objects to a Doc."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from spacy.tokens import Doc, Span, SpanGroup

from ..errors import ShactError
from .char_spans import TokenOffsets
from .details import Attributes, RelationKey, read_attributes, read_relations, write_details
from .discontinuous import MentionKey
from .groups import fragments_id
from .keys import DEFAULT_KEY, ENTS, fragments_key, relations_key
from .nesting import find_holders
from .provenance import RULE_SCORE, Claim, read_provenance
from .results import read_results

GAP = " ... "


@dataclass(eq=False, repr=False)
class Mention:
    """A labelled span, or several spans that are one discontinuous mention."""

    label: str
    score: float | None  # None where the Doc has no scores, as in gold
    fragments: list[Span]  # one, unless the mention is discontinuous
    kb_id: str | None = None  # of its concept
    attributes: Attributes = field(default_factory=dict)
    parent: "Mention | None" = None
    children: list["Mention"] = field(default_factory=list)
    kb_score: float | None = None  # the chance that `kb_id` is right

    @property
    def text(self) -> str:
        return GAP.join(fragment.text for fragment in self.fragments)

    @property
    def start_char(self) -> int:
        return self.fragments[0].start_char

    @property
    def end_char(self) -> int:
        return self.fragments[-1].end_char

    def to_dict(self) -> dict[str, Any]:
        """Plain values: a row for pandas or JSON."""
        depth, outer = 0, self.parent
        while outer is not None:
            depth, outer = depth + 1, outer.parent
        return {
            "text": self.text,
            "label": self.label,
            "score": self.score,
            "start_char": self.start_char,
            "end_char": self.end_char,
            "fragments": [[part.start_char, part.end_char] for part in self.fragments],
            "depth": depth,
            "parent_text": self.parent and self.parent.text,
            "parent_label": self.parent and self.parent.label,
            "kb_id": self.kb_id,
            "kb_score": self.kb_score,
            "attributes": dict(self.attributes),
        }

    def __repr__(self) -> str:
        score = "" if self.score is None else f", {self.score:.2f}"
        return f"Mention({self.text!r}, {self.label!r}{score})"


@dataclass(eq=False, repr=False)
class Relation:
    """A directed, labelled link between two mentions."""

    head: Mention
    tail: Mention
    label: str
    score: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """Plain values: a row for pandas or JSON."""
        row: dict[str, Any] = {"label": self.label, "score": self.score}
        for side, mention in (("head", self.head), ("tail", self.tail)):
            values = mention.to_dict()
            names = ("text", "label", "start_char", "end_char", "fragments", "kb_id")
            row |= {f"{side}_{name}": values[name] for name in names}
        return row

    def __repr__(self) -> str:
        score = "" if self.score is None else f", {self.score:.2f}"
        return f"Relation({self.head.text!r}, {self.label!r}, {self.tail.text!r}{score})"


def mention_key(mention: Mention) -> MentionKey:
    """In characters."""
    cuts = (cut for part in mention.fragments for cut in (part.start_char, part.end_char))
    return MentionKey(tuple(cuts), mention.label)


def mentions(doc: Doc, *, spans_key: str = DEFAULT_KEY) -> list[Mention]:
    """Return each result once, in reading order, outer mentions before those inside them."""
    if not isinstance(doc, Doc):
        raise ShactError(f"This takes a Doc, such as nlp(text); got a {type(doc).__name__}.")
    if spans_key not in (*doc.spans, ENTS) and fragments_key(spans_key) not in doc.spans:
        raise ShactError(
            f"The Doc has no span group {spans_key!r}; it has {sorted(doc.spans)}. Run a "
            "pipeline with a shact_spans component on it, and pass that component's spans_key. "
            "For doc.ents, pass spans_key='ents'."
        )
    tokens, attributes = TokenOffsets(doc), read_attributes(doc, spans_key) or {}
    provenance, found = read_provenance(doc, spans_key), []
    for key, chain in read_results(doc, spans_key).items():
        fragments = [tokens.span(span) for span in chain]
        kb_id = fragments[0].kb_id_ or None
        found.append(Mention(key.label, chain[0].score, fragments, kb_id, attributes.get(key, {})))
        found[-1].kb_score = _kb_score(found[-1], provenance.claims_on(key))
    ordered = sorted(found, key=lambda m: (m.start_char, -m.end_char, -_size(m), -(m.score or 0)))
    _nest(ordered)
    return ordered


def _kb_score(mention: Mention, claims: list[Claim]) -> float | None:
    if mention.kb_id is None or mention.score is None:
        return None
    if mention.fragments[0].id_ == mention.kb_id:  # a ruler's pattern says so
        return RULE_SCORE
    scores = (claim.kb_score for claim in claims if claim.kb_id == mention.kb_id)
    return max((score for score in scores if score is not None), default=None)


def relations(doc: Doc, *, spans_key: str = DEFAULT_KEY) -> list[Relation]:
    """Return the relations between the Doc's mentions, in the reading order of their heads."""
    by_key = {mention_key(mention): mention for mention in mentions(doc, spans_key=spans_key)}
    rows = read_relations(doc, spans_key)
    if rows is None and relations_key(spans_key) in doc.spans:
        raise ShactError(
            "The Doc has lost its relations, which Doc.from_docs() drops. Read them from each "
            "part, or run the pipeline on this Doc again."
        )
    return [
        Relation(by_key[head], by_key[tail], label, score)
        for (head, tail, label), score in sorted((rows or {}).items(), key=lambda row: row[0])
        if head in by_key and tail in by_key
    ]


def write_mentions(
    doc: Doc,
    spans_key: str,
    found: Sequence[Mention],
    links: Sequence[Relation] | None = None,
    *,
    has_fragments: bool = False,
    has_attributes: bool = False,
    attrs: dict[str, Any] | None = None,
) -> None:
    """Replace the Doc's groups. Continuous spans keep their order, as lists in `attrs` need.

    links, has_fragments, has_attributes: a kind that the Doc was annotated for gets its group
        even if that is empty.
    """
    continuous = [m for m in found if len(m.fragments) == 1]
    discontinuous = [m for m in found if len(m.fragments) > 1]
    doc.spans[spans_key] = _group(doc, spans_key, continuous, attrs or {})
    doc.spans.pop(key := fragments_key(spans_key), None)
    if has_fragments or discontinuous:
        scored: dict[str, Any] = {"scores": []} if "scores" in doc.spans[spans_key].attrs else {}
        doc.spans[key] = _group(doc, key, discontinuous, scored)
    attributes = {mention_key(m): m.attributes for m in found if m.attributes}
    rows = {
        RelationKey(mention_key(link.head), mention_key(link.tail), link.label): link.score
        for link in links or []
    }
    write_details(
        doc,
        spans_key,
        attributes if attributes or has_attributes else None,
        None if links is None else rows,
    )


def _group(doc: Doc, key: str, found: list[Mention], attrs: dict[str, Any]) -> SpanGroup:
    spans, scores = [], []
    for mention in found:
        label, parts = mention.label, mention.fragments
        name = fragments_id(mention_key(mention)) if len(parts) > 1 else parts[0].id_
        kb_id = mention.kb_id or ""
        spans += [
            Span(doc, part.start, part.end, label, kb_id=kb_id, span_id=name) for part in parts
        ]
        scores += [mention.score] * len(parts)
    if None not in scores and (scores or "scores" in attrs):
        attrs = {**attrs, "scores": scores}
    return SpanGroup(doc, name=key, attrs=attrs, spans=spans)


def _size(mention: Mention) -> int:
    return sum(part.end_char - part.start_char for part in mention.fragments)


def _nest(ordered: list[Mention]) -> None:
    """A mention's parent is the smallest that holds it; of equals, the one that scores highest."""
    keys = [mention_key(mention) for mention in ordered]
    ranks = [(_size(mention), -(mention.score or 0)) for mention in ordered]
    for mention, holders, rank in zip(ordered, find_holders(keys), ranks, strict=True):
        if larger := [other for other in holders if ranks[other][0] > rank[0]]:
            mention.parent = ordered[min(larger, key=lambda other: (ranks[other], other))]
            mention.parent.children.append(mention)

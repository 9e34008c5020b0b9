"""`mentions`: a Doc's results, with their scores and their nesting."""

from dataclasses import dataclass, field
from typing import Any

from spacy.tokens import Doc, Span

from ..errors import ShactError
from .char_spans import TokenOffsets
from .groups import fragments_key, read_chains, read_results

GAP = " ... "


@dataclass(eq=False, repr=False)
class Mention:
    label: str
    score: float | None  # None where the Doc has no scores, as in gold
    fragments: list[Span]  # one, unless the mention has gaps
    parent: "Mention | None" = None
    children: list["Mention"] = field(default_factory=list)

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
        }

    def __repr__(self) -> str:
        score = "" if self.score is None else f", {self.score:.2f}"
        return f"Mention({self.text!r}, {self.label!r}{score})"


def mentions(doc: Doc, *, spans_key: str = "shact") -> list[Mention]:
    """Return each result once, in reading order, outer mentions before those inside them."""
    if not isinstance(doc, Doc):
        raise ShactError(f"mentions() takes a Doc, such as nlp(text); got a {type(doc).__name__}.")
    if spans_key not in doc.spans and fragments_key(spans_key) not in doc.spans:
        raise ShactError(
            f"The Doc has no span group {spans_key!r}; it has {sorted(doc.spans)}. Run a "
            "pipeline with a shact_spans component on it, and pass that component's spans_key."
        )
    continuous = read_results(doc, spans_key) if spans_key in doc.spans else []
    tokens = TokenOffsets(doc)
    found: dict[tuple, Mention] = {}
    for chain in [*([entry] for entry in continuous), *read_chains(doc, spans_key)]:
        fragments = [tokens.span(entry.span) for entry in chain]
        mention = Mention(fragments[0].label_, chain[0].score, fragments)
        found.setdefault(tuple(entry.span[:3] for entry in chain), mention)
    ordered = sorted(
        found.values(), key=lambda m: (m.start_char, -m.end_char, -_size(m), -(m.score or 0))
    )
    _nest(ordered)
    return ordered


def _size(mention: Mention) -> int:
    return sum(part.end_char - part.start_char for part in mention.fragments)


def _holds(outer: Mention, inner: Mention) -> bool:
    return _size(inner) < _size(outer) and all(
        any(a.start_char <= b.start_char and b.end_char <= a.end_char for a in outer.fragments)
        for b in inner.fragments
    )


def _nest(ordered: list[Mention]) -> None:
    """A mention's parent is the smallest that holds it; of equals, the one that scores highest."""
    unfinished: list[Mention] = []
    for mention in ordered:
        unfinished = [other for other in unfinished if other.end_char > mention.start_char]
        mention.parent = min(
            (other for other in unfinished if _holds(other, mention)),
            key=lambda other: (_size(other), -(other.score or 0)),
            default=None,
        )
        if mention.parent is not None:
            mention.parent.children.append(mention)
        unfinished.append(mention)

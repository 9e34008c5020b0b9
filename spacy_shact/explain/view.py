"""A Doc's trees, as objects."""

from dataclasses import dataclass, field

from spacy.tokens import Doc, Span

from ..pipeline.record import read_record


@dataclass(eq=False)
class Node:
    span: Span
    distance: float  # between the two children; zero for a word
    labels: dict[str, float]  # the accepted ones, with their scores
    scores: dict[str, float]  # all above a small floor; none for a pruned node
    children: list["Node"] = field(default_factory=list, repr=False)  # two, or none


def trees(doc: Doc, *, spans_key: str = "shact") -> list[Node]:
    """Return the root of each segment's tree, in reading order."""
    record = read_record(doc, spans_key)
    if not record.has_tree:
        raise ValueError(
            "This Doc has no tree: its model scores all spans, and builds none. Use "
            "spacy_shact.render(doc) for its confidence per layer, or a model of the "
            "architecture spacy-shact.Shact.v1."
        )
    roots: list[Node] = []
    unfinished: list[Node] = []  # merges that lack a child; the candidates are in preorder
    for candidate in record.candidates:
        span = doc[candidate.start : candidate.end]
        node = Node(span, candidate.distance, candidate.labels, candidate.scores)
        (unfinished[-1].children if unfinished else roots).append(node)
        if unfinished and len(unfinished[-1].children) == 2:
            unfinished.pop()
        if len(span) > 1:
            unfinished.append(node)
    return roots

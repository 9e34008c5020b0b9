"""A Doc's trees, as objects."""

from dataclasses import dataclass, field

from spacy.tokens import Doc, Span

from ..errors import ShactError
from ..spans.candidates import read_record
from ..spans.char_spans import CharSpan, TokenOffsets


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
        raise ShactError(
            "This Doc has no tree: its model scores all spans, and builds none. Use "
            "spacy_shact.render(doc) for its confidence per layer, or a model of the "
            "architecture spacy-shact.Shact.v2."
        )
    roots: list[Node] = []
    tokens = TokenOffsets(doc)
    ancestors: list[tuple[int, Node]] = []  # with their ends; the candidates are in preorder
    for candidate in record.candidates:
        span = tokens.span(CharSpan(candidate.start, candidate.end))
        node = Node(span, candidate.distance, candidate.labels, candidate.scores)
        while ancestors and ancestors[-1][0] <= candidate.start:
            ancestors.pop()
        (ancestors[-1][1].children if ancestors else roots).append(node)
        ancestors.append((candidate.end, node))
    return roots

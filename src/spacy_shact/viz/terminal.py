"""A Doc's trees, or its layers, as lines of text."""

from collections.abc import Iterator

import typer

from ..evaluation.analyzed_doc import AnalyzedDoc
from ..spans.candidates import Candidate
from ..spans.discontinuous import MentionKey
from .marks import NEAR_MISS, details_of, scored
from .text_layout import printable


def outline(doc: AnalyzedDoc) -> Iterator[str]:
    """Accepted labels stand in brackets, and near misses in parentheses."""
    if doc.record.has_tree:
        yield from _tree_lines(doc)
    else:
        for span in sorted(doc.record.candidates, key=lambda span: span.end - span.start):
            yield f"layer {span.end - span.start:>2}  {_describe(span, doc, 0)}"

    def quoted(mention: MentionKey, score: float | None = None, is_accepted: bool = True) -> str:
        verdict = _verdict(scored(mention.label, score), is_accepted)
        return f"{printable(doc.quote(mention.cuts), 60)}  {verdict}"

    for mention, score in doc.scores.items():
        if not mention.is_continuous and (score >= NEAR_MISS or mention in doc.accepted):
            yield f"discontinuous  {quoted(mention, score, mention in doc.accepted)}"
    for mention in doc.found.mentions:
        details = [printable(detail, 60) for detail in details_of(doc, mention)]
        if details or mention not in doc.accepted:
            title = "mention" if mention in doc.accepted else "other component"
            yield "  ".join([title, quoted(mention), *details])
    for relation in doc.found.relations or []:
        arrow = f"--{scored(relation.label, doc.relation_scores.get(relation))}-->"
        yield f"relation  {quoted(relation.head)}  {arrow}  {quoted(relation.tail)}"


def _tree_lines(doc: AnalyzedDoc) -> Iterator[str]:
    ancestors: list[tuple[int, str]] = []  # the end of each, and its children's indent
    for node in doc.record.candidates:
        while ancestors and ancestors[-1][0] <= node.start:
            ancestors.pop()
        branch = indent = ""
        if ancestors:
            end, above = ancestors[-1]
            branch = above + ("└─" if node.end == end else "├─")
            indent = above + ("  " if node.end == end else "│ ")
        ancestors.append((node.end, indent))
        distance = typer.style(f"{node.distance:.2f} ", dim=True) * (node.end - node.start > 1)
        yield f"{branch}{distance}{_describe(node, doc, NEAR_MISS)}"


def _describe(span: Candidate, doc: AnalyzedDoc, floor: float) -> str:
    verdicts = [
        _verdict(scored(label, score, span.alone.get(label)), label in span.labels)
        for label, score in span.scores.items()
        if score >= floor or label in span.labels or label in span.alone
    ]
    return "  ".join([printable(doc.quote_words(span.start, span.end), 60), *verdicts])


def _verdict(caption: str, is_accepted: bool) -> str:
    if is_accepted:
        return typer.style(f"[{caption}]", fg="green", bold=True)
    return typer.style(f"({caption})", dim=True)

"""A Doc's trees, or its layers, as lines of text."""

from collections.abc import Iterator

import typer

from ..evaluation.analyzed_doc import Case
from ..spans.candidates import Candidate, Trail
from .dendrogram import NEAR_MISS
from .text_layout import printable


def outline(case: Case) -> Iterator[str]:
    """Accepted labels stand in brackets, and near misses in parentheses."""
    if case.has_tree:
        yield from _tree_lines(case)
    else:
        for span in sorted(case.candidates, key=lambda span: span.end - span.start):
            yield f"layer {span.end - span.start:>2}  {_describe(span, case)}"
    for trail in case.trails or []:
        if verdicts := _verdicts(trail, NEAR_MISS):
            yield "  ".join(["with gaps", printable(case.gapped_text(trail.cuts), 60), *verdicts])


def _tree_lines(case: Case) -> Iterator[str]:
    ancestors: list[tuple[int, str]] = []  # the end of each, and its children's indent
    for node in case.candidates:
        while ancestors and ancestors[-1][0] <= node.start:
            ancestors.pop()
        branch = indent = ""
        if ancestors:
            end, above = ancestors[-1]
            branch = above + ("└─" if node.end == end else "├─")
            indent = above + ("  " if node.end == end else "│ ")
        ancestors.append((node.end, indent))
        distance = typer.style(f"{node.distance:.2f} ", dim=True) * (node.end - node.start > 1)
        yield f"{branch}{distance}{_describe(node, case)}"


def _describe(span: Candidate, case: Case) -> str:
    text = printable(case.text(span.start, span.end), 60)
    return "  ".join([text, *_verdicts(span, NEAR_MISS if case.has_tree else 0)])


def _verdicts(span: Candidate | Trail, floor: float) -> list[str]:
    parts = []
    for label, score in span.scores.items():
        if label in span.labels:
            parts.append(typer.style(f"[{printable(label)} {score:.2f}]", fg="green", bold=True))
        elif score >= floor:
            parts.append(typer.style(f"({printable(label)} {score:.2f})", dim=True))
    return parts

"""A Doc's trees, or its layers, as lines of text."""

from collections.abc import Iterator

import typer

from ..pipeline.record import Candidate
from .case import Case
from .dendrogram import NEAR_MISS
from .typesetting import printable


def outline(case: Case) -> Iterator[str]:
    """Accepted labels stand in brackets, and near misses in parentheses."""
    if not case.has_tree:
        for span in sorted(case.candidates, key=lambda span: span.end - span.start):
            yield f"layer {span.end - span.start:>2}  {_describe(span, case)}"
        return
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
    parts = [printable(case.text(span.start, span.end), 60)]
    for label, score in span.scores.items():
        if label in span.labels:
            parts.append(typer.style(f"[{printable(label)} {score:.2f}]", fg="green", bold=True))
        elif score >= NEAR_MISS or not case.has_tree:
            parts.append(typer.style(f"({printable(label)} {score:.2f})", dim=True))
    return "  ".join(parts)

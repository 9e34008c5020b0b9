"""The part of a picture above the words, for a model with a tree."""

from html import escape

from ..evaluation.analyzed_doc import AnalyzedDoc
from ..spans.candidates import Candidate
from ..spans.discontinuous import Cuts
from .marks import NEAR_MISS
from .text_layout import FAINT, LINE, MARGIN, WRONG, Row, label_colour, printable, svg_text

_HEIGHT = 120
_STEM = 9  # below the distance zero, so that the closest merges still show two legs
_MAX_TITLE_LABELS = 8


class Dendrogram:
    """One segment's tree. It draws upwards from y = 0."""

    min_cell = 22

    def __init__(self, doc: AnalyzedDoc, start: int, end: int, lost: list[Cuts]) -> None:
        """lost: the gold spans that are not in the tree."""
        self.labels, self.lost = doc.record.labels, lost
        self.nodes = doc.candidates_in(start, end)
        # In preorder, a merge's left child is next, and a node of n words has 2n - 1 entries.
        self.children = {
            i: (i + 1, i + 2 * (self.nodes[i + 1].end - node.start))
            for i, node in enumerate(self.nodes)
            if node.end - node.start > 1
        }
        self.gaps = {
            self.nodes[left].end: self.nodes[i].distance for i, (left, _) in self.children.items()
        }
        self.top = max([*self.gaps.values(), 1e-3])

    def height(self, row: Row) -> float:
        return _STEM + _HEIGHT + 12 if self.children else 12

    def _y(self, node: Candidate) -> float:
        return -_STEM - _HEIGHT * node.distance / self.top if node.end - node.start > 1 else 0

    def _broken(self, node: Candidate) -> set[tuple[int, int]]:
        """RETURNS the gold spans that the node crosses."""
        return {
            (start, end)
            for start, end in self.lost
            if node.start < start < node.end < end or start < node.start < end < node.end
        }

    def draw(self, row: Row) -> list[str]:
        x: dict[int, float] = {}  # of the nodes that lie within the row
        paths: dict[str, list[str]] = {}
        boxes, dots = [], []
        for i, node in reversed(list(enumerate(self.nodes))):
            if node.end <= row.start or row.end <= node.start:
                continue
            y, children = self._y(node), self.children.get(i, ())
            # The merges above the first wrong one are only its consequences.
            is_wrong = bool(
                self._broken(node).difference(*(self._broken(self.nodes[c]) for c in children))
            )
            style = f'stroke="{WRONG}" stroke-width="2" class="wrong-merge"' if is_wrong else ""
            if not row.holds(node.start, node.end):
                # The other child is in another row: point towards it.
                for child, edge in zip(children, (row.edges[-1], row.edges[0]), strict=True):
                    if child in x:
                        step = (
                            f"M{x[child]:.0f} {self._y(self.nodes[child]):.0f}V{y:.0f}H{edge:.0f}"
                        )
                        paths.setdefault(f'{style} stroke-dasharray="2 3"', []).append(step)
                continue
            x[i] = sum(x[c] for c in children) / 2 if children else row.middle(node.start, node.end)
            if children:
                (a, y_a), (b, y_b) = ((x[c], self._y(self.nodes[c])) for c in children)
                paths.setdefault(style, []).append(f"M{a:.0f} {y_a:.0f}V{y:.0f}H{b:.0f}V{y_b:.0f}")
            if node.labels:
                boxes.append(self._box(node, row))
            if max(node.scores.values(), default=0) >= NEAR_MISS or node.labels:
                dots.append(self._dot(node, x[i]))
        lines = [f'<path d="{"".join(steps)}" {style}/>' for style, steps in paths.items()]
        tree = (
            f'<g class="tree" fill="none" stroke="{LINE}" stroke-width="1.3">{"".join(lines)}</g>'
        )
        return [*self._axis(), *boxes, tree, *dots]

    def _box(self, node: Candidate, row: Row) -> str:
        left, right = row.extent(node.start, node.end)
        top = self._y(node) - 8
        return (
            f'<rect x="{left + 1:.0f}" y="{top:.0f}" width="{right - left - 2:.0f}" '
            f'height="{25 - top:.0f}" rx="6" opacity=".11" '
            f'fill="{label_colour(next(iter(node.labels)), self.labels)}"/>'
        )

    def _dot(self, node: Candidate, x: float) -> str:
        colour = label_colour(next(iter(node.labels or node.scores)), self.labels)
        paint = (
            f'fill="{colour}"'
            if node.labels
            else f'fill="#fff" stroke="{colour}" stroke-opacity=".6"'
        )
        best = list(node.scores.items())[:_MAX_TITLE_LABELS]
        scores = ", ".join(f"{label} {score:.2f}" for label, score in best)
        return (
            f'<circle cx="{x:.0f}" cy="{self._y(node):.0f}" r="4" {paint}>'
            f"<title>{escape(printable(scores))}</title></circle>"
        )

    def _axis(self) -> list[str]:
        if not self.children:
            return []
        style = f' font-size="10" fill="{FAINT}" text-anchor="end"'
        return [
            f'<path d="M{MARGIN - 10} {-_STEM}h4v{-_HEIGHT}h-4" fill="none" stroke="#d5dae1"/>',
            svg_text("0", MARGIN - 13, 3 - _STEM, style),
            svg_text(f"{self.top:.2f}", MARGIN - 13, 3 - _STEM - _HEIGHT, style),
        ]

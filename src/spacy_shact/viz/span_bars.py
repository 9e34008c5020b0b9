"""The part of a picture below the words: one bar and one caption per span, in lanes."""

from dataclasses import dataclass

from ..evaluation.analyzed_doc import Case
from ..evaluation.error_causes import FALSE, MISSED
from ..spans.candidates import Candidate, Trail
from ..spans.discontinuous import Cuts, pairs
from .colors import WRONG, label_colour
from .dendrogram import NEAR_MISS
from .text_layout import Row, printable, svg_text, text_width

_LANE_HEIGHT = 22
_CAPTION_SIZE = 12


@dataclass
class Mark:
    cuts: Cuts  # two, unless the mention has gaps
    kind: str  # "accepted", "near-miss" or "gold"
    caption: str
    colour: str

    @property
    def start(self) -> int:
        return self.cuts[0]

    @property
    def end(self) -> int:
        return self.cuts[-1]


def make_marks(case: Case, start: int, end: int) -> list[Mark]:
    """RETURNS the marks that touch these words, in the order in which they get lanes."""
    errors = [e for e in case.errors + case.gap_errors if e.start < end and start < e.end]
    causes = {(e.kind, e.cuts or (e.start, e.end), e.label): e.cause for e in errors}
    scored: list[tuple[Cuts, Candidate | Trail]] = [
        *(((span.start, span.end), span) for span in case.candidates_in(start, end)),
        *((trail.cuts, trail) for trail in case.trails_in(start, end)),
    ]
    marks = []
    for cuts, span in scored:
        for label, score in span.scores.items():
            caption = f"{printable(label, 40)} {score:.2f}"
            colour = label_colour(label, case.labels)
            if label in span.labels:
                if cause := causes.get((FALSE, cuts, label)):
                    caption += f" ✗ {cause}"
                elif case.gold is not None and case.gold.judges_cuts(cuts, label):
                    caption += " ✓"
                marks.append(Mark(cuts, "accepted", caption, colour))
            elif score >= NEAR_MISS and (MISSED, cuts, label) not in causes:
                marks.append(Mark(cuts, "near-miss", caption, colour))
    for error in errors:
        if error.kind == MISSED:
            detail = f" ({error.score:.2f})" if error.score else ""
            caption = f"gold {printable(error.label, 40)}: {error.cause}{detail}"
            marks.append(Mark(error.cuts or (error.start, error.end), "gold", caption, WRONG))
    return sorted(marks, key=lambda mark: (mark.kind == "near-miss", mark.end - mark.start))


def _bars(mark: Mark, row: Row, y: float) -> str:
    """A bar under each fragment, and a thin dotted line under each gap."""

    def steps(extents: list[tuple[int, int]], inset: int) -> str:
        shown = (row.extent(a, b) for a, b in extents if a < row.end and row.start < b)
        return "".join(f"M{left + inset:.0f} {y}H{right - inset:.0f}" for left, right in shown)

    style = {
        "accepted": 'stroke-width="3.5"',
        "near-miss": 'stroke-width="1.5"',
        "gold": 'stroke-width="2" stroke-dasharray="5 3"',
    }[mark.kind]
    bars = f'<path d="{steps(pairs(mark.cuts), 3)}" stroke="{mark.colour}" {style}/>'
    if gaps := steps(pairs(mark.cuts[1:-1]), 0):
        bars += f'<path class="gap" d="{gaps}" stroke="{mark.colour}" stroke-dasharray="1 4"/>'
    return bars


def draw_marks(marks: list[Mark], row: Row) -> tuple[list[str], float, float]:
    """Draw downwards from y = 0. RETURNS the elements, their height and their rightmost x."""
    lanes: list[list[tuple[float, float]]] = []
    parts = []
    for mark in marks:
        if mark.end <= row.start or row.end <= mark.start:
            continue
        if mark.kind == "near-miss" and not row.holds(mark.start, mark.end):
            continue  # it would add a lane to every row, and say little
        left, right = row.extent(mark.start, mark.end)
        caption = "… " * (mark.start < row.start) + mark.caption + " …" * (row.end < mark.end)
        reach = text_width(caption, _CAPTION_SIZE) / 2 + 3
        middle = max((left + right) / 2, reach)
        used = min(left, middle - reach), max(right, middle + reach)
        free = (
            i for i, lane in enumerate(lanes) if all(b <= used[0] or used[1] <= a for a, b in lane)
        )
        lane = next(free, len(lanes))
        if lane == len(lanes):
            lanes.append([])
        lanes[lane].append(used)
        y = lane * _LANE_HEIGHT
        opacity = ' opacity=".5"' * (mark.kind == "near-miss")
        parts.append(
            f'<g class="{mark.kind}"{opacity}>{_bars(mark, row, y)}'
            + svg_text(
                caption,
                middle,
                y + 14,
                f' class="label" font-size="{_CAPTION_SIZE}" fill="{mark.colour}"',
            )
            + "</g>"
        )
    rightmost = max((b for lane in lanes for _, b in lane), default=0)
    return parts, len(lanes) * _LANE_HEIGHT, rightmost

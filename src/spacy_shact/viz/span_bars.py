"""The part of a picture below the words: one bar and one caption per mention, in lanes."""

from dataclasses import dataclass, field

from ..spans.discontinuous import MentionKey, pairs
from .marks import Mark
from .text_layout import Row, svg_text, text_width

_LANE_HEIGHT = 22
_CAPTION_SIZE = 12
_STROKES = {
    "accepted": 'stroke-width="3.5"',
    "near-miss": 'stroke-width="1.5"',
    "gold": 'stroke-width="2" stroke-dasharray="5 3"',
}

Anchor = tuple[float, float, float]  # of a bar: left, right and y


@dataclass
class Lanes:
    """Lines with a caption under each, stacked downwards from `top` so that none meet."""

    top: float = 0
    drop: float = 0  # more room between a line and its caption
    lines: list[str] = field(default_factory=list)
    captions: list[str] = field(default_factory=list)
    _taken: list[list[tuple[float, float]]] = field(default_factory=list)

    @property
    def bottom(self) -> float:
        return self.top + len(self._taken) * (_LANE_HEIGHT + self.drop)

    @property
    def right(self) -> float:
        return max((right for lane in self._taken for _, right in lane), default=0)

    def add(self, left: float, right: float, caption: str, attributes: str) -> float:
        """Write the caption in the first lane with room. RETURNS the y for its line."""
        reach = text_width(caption, _CAPTION_SIZE) / 2 + 3
        middle = max((left + right) / 2, reach)
        left, right = min(left, middle - reach), max(right, middle + reach)
        is_free = [all(b <= left or right <= a for a, b in lane) for lane in self._taken]
        if not any(is_free):
            self._taken.append([])
        lane = [*is_free, True].index(True)
        self._taken[lane].append((left, right))
        y = self.top + lane * (_LANE_HEIGHT + self.drop)
        style = f' class="label" font-size="{_CAPTION_SIZE}" {attributes}'
        self.captions.append(svg_text(caption, middle, y + 14 + self.drop, style))
        return y


def draw_marks(
    marks: list[Mark], row: Row, has_links: bool
) -> tuple[Lanes, dict[MentionKey, Anchor]]:
    """RETURNS the drawing, and where arrows can meet the mentions that start in this row."""
    lanes, anchors = Lanes(drop=6 * has_links), {}  # for the arrowheads
    for mark in marks:
        start, *_, end = mark.cuts
        if end <= row.start or row.end <= start:
            continue
        if mark.kind == "near-miss" and not row.holds(start, end):
            continue  # it would add a lane to every row, and say little
        caption = "… " * (start < row.start) + mark.caption + " …" * (row.end < end)
        opacity = ' opacity=".5"' * (mark.kind == "near-miss")
        y = lanes.add(*row.extent(start, end), caption, f'fill="{mark.colour}"{opacity}')
        lanes.lines.append(f'<g class="{mark.kind}"{opacity}>{_bars(mark, row, y)}</g>')
        if row.start <= start:
            anchors[mark.mention] = (*row.extent(*mark.cuts[:2]), y)
    return lanes, anchors


def _bars(mark: Mark, row: Row, y: float) -> str:
    """A bar under each fragment, and a thin dotted line between fragments."""

    def steps(extents: list[tuple[int, int]], inset: int) -> str:
        shown = (row.extent(a, b) for a, b in extents if a < row.end and row.start < b)
        return "".join(f"M{left + inset:.0f} {y}H{right - inset:.0f}" for left, right in shown)

    bars = f'<path d="{steps(pairs(mark.cuts), 3)}" stroke="{mark.colour}" {_STROKES[mark.kind]}/>'
    if joins := steps(pairs(mark.cuts[1:-1]), 0):
        bars += f'<path class="join" d="{joins}" stroke="{mark.colour}" stroke-dasharray="1 4"/>'
    return bars

"""Users' text for a picture: made safe, coloured, measured, and broken into rows."""

import re
import unicodedata
from dataclasses import dataclass
from html import escape
from itertools import accumulate

WORD_SIZE = 15
ROW_WIDTH = 960
MARGIN = 40
_MIN_CELL = 22
_MAX_WORD_CHARS = 28
# Not allowed in XML, or able to take over a terminal or reorder the text around it.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
# Dark enough for small text on white. Red is kept for errors.
_LABEL_COLOURS = "#1f6fc5 #12835c #b8620a #8347c9 #b23a8c #0b7f96 #6b7413 #7a5230 #44519e #55636f"
INK, FAINT, LINE, WRONG = "#1d2530", "#6f7986", "#9aa4b1", "#d12d2d"


def label_colour(label: str, labels: list[str]) -> str:
    colours = _LABEL_COLOURS.split()
    return colours[labels.index(label) % len(colours)] if label in labels else FAINT


def printable(text: str, limit: int | None = None) -> str:
    text = _UNPRINTABLE.sub("\ufffd", " ".join(text.split()))
    if limit is not None and len(text) > limit:
        return f"{text[: limit * 2 // 3]}…{text[-(limit // 3) :]}"
    return text


def svg_text(text: str, x: float, y: float, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(text)}</text>'


def text_width(text: str, size: float) -> float:
    """An upper estimate: the viewer's font is not known."""
    return size * sum(map(_char_width, text))


def _char_width(char: str) -> float:
    if unicodedata.category(char) in ("Mn", "Me", "Cf"):
        return 0
    if unicodedata.east_asian_width(char) in "WF":
        return 1.3 if ord(char) > 0x1F000 else 1.05
    if char in " iljtfrI.,;:!|'()[]-":
        return 0.4
    if char in "mwMW@%…—" or ord(char) > 0x2000:
        return 1.0
    return 0.8 if char.isupper() or not char.isalnum() or not char.isascii() else 0.64


@dataclass
class Row:
    """Some words on one line. Edges are x positions, which fall for right-to-left text."""

    start: int
    texts: list[str]
    edges: list[float]  # (n_words + 1,)

    @property
    def end(self) -> int:
        return self.start + len(self.texts)

    def holds(self, start: int, end: int) -> bool:
        return self.start <= start and end <= self.end

    def extent(self, start: int, end: int) -> tuple[float, float]:
        """RETURNS the left and right x of the part of a span that is in this row."""
        a, b = (self.edges[min(max(i, self.start), self.end) - self.start] for i in (start, end))
        return min(a, b), max(a, b)

    def middle(self, start: int, end: int) -> float:
        return sum(self.extent(start, end)) / 2


def make_rows(
    texts: list[str], start: int, gaps: dict[int, float], min_cell: int = _MIN_CELL
) -> list[Row]:
    """Break one segment into rows, each at the widest gap near its end.

    start: the number of the first word. gaps: widths, by the word after the gap.
    """
    texts = [printable(text, _MAX_WORD_CHARS) for text in texts]
    x = [0.0, *accumulate(max(text_width(text, WORD_SIZE) + 8, min_cell) for text in texts)]
    directions = [unicodedata.bidirectional(char) for text in texts for char in text]
    is_right_to_left = directions.count("R") + directions.count("AL") > directions.count("L")
    rows, first = [], 0
    while first < len(texts):
        last = first + 1
        while last < len(texts) and x[last + 1] - x[first] <= ROW_WIDTH:
            last += 1
        if last < len(texts):
            options = range(last, first + (last - first) * 2 // 3, -1)
            last = max(options, key=lambda i: gaps.get(start + i, 0))
        edges = [edge - x[first] for edge in x[first : last + 1]]
        if is_right_to_left:
            edges = [min(x[-1], ROW_WIDTH) - edge for edge in edges]
        rows.append(Row(start + first, texts[first:last], [MARGIN + edge for edge in edges]))
        first = last
    return rows

"""The part of a picture above the words, for a model without a tree: confidence per layer."""

from html import escape

from ..evaluation.analyzed_doc import AnalyzedDoc
from .text_layout import FAINT, INK, MARGIN, Row, label_colour, printable, svg_text

_LAYER_HEIGHT = 19
_MIN_LAYERS = 3


class Pyramid:
    """Layer l has one cell for each span of l words, above the span's middle."""

    min_cell = 32

    def __init__(self, doc: AnalyzedDoc, start: int, end: int) -> None:
        self.labels = doc.record.labels
        self.min_layers = _MIN_LAYERS if doc.has_record else 0
        self.spans = doc.candidates_in(start, end)
        self.gaps: dict[int, float] = {}
        for span in self.spans:
            for gap in range(span.start + 1, span.end):
                self.gaps[gap] = min(self.gaps.get(gap, 0), -max(span.scores.values(), default=0))

    def _layers(self, row: Row) -> list[int]:
        """Above the lowest, only the layers in which something scored."""
        used = {span.end - span.start for span in self.spans if row.holds(span.start, span.end)}
        return sorted(used.union(range(1, min(self.min_layers, len(row.texts)) + 1)))

    def height(self, row: Row) -> float:
        return _LAYER_HEIGHT * len(self._layers(row)) + 4

    def draw(self, row: Row) -> list[str]:
        by_extent = {(span.start, span.end): span for span in self.spans if span.scores}
        parts = []
        for level, n_words in enumerate(self._layers(row), start=1):
            y = 4 - level * _LAYER_HEIGHT
            style = f' font-size="10" fill="{FAINT}" text-anchor="end"'
            parts.append(svg_text(f"L{n_words}", MARGIN - 8, y + 12, style))
            for start in range(row.start, row.end - n_words + 1):
                x = row.middle(start, start + n_words)
                cell = f'<rect x="{x - 14:.0f}" y="{y}" width="28" height="16" rx="3"'
                span = by_extent.get((start, start + n_words))
                if span is None:
                    parts.append(f'{cell} fill="#f1f3f6"/>')
                    continue
                label, score = next(iter(span.scores.items()))
                ink = "#fff" if score > 0.6 else INK
                parts += [
                    f'{cell} fill="{label_colour(label, self.labels)}" '
                    f'opacity="{0.12 + 0.88 * score:.2f}">'
                    f"<title>{escape(printable(label))}</title></rect>",
                    svg_text(f"{score:.2f}", x, y + 12, f' font-size="10" fill="{ink}"'),
                ]
        return parts

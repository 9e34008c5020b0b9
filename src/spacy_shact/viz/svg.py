"""`render`: a Doc as one SVG, row below row."""

from collections.abc import Iterable
from html import escape
from itertools import pairwise

from spacy.tokens import Doc, Span, SpanGroup

from ..errors import ShactError
from ..evaluation.analyzed_doc import Case
from ..spans.annotation import Annotation as Gold
from ..spans.char_spans import TokenOffsets
from ..spans.gold import annotation_of, choose_source, gold_of
from .colors import INK
from .dendrogram import Dendrogram
from .pyramid import Pyramid
from .span_bars import draw_marks, make_marks
from .text_layout import WORD_SIZE, make_rows, printable, svg_text


class Svg(str):
    """A string that Jupyter shows as a picture."""

    def _repr_svg_(self) -> str:
        return str(self)


def render(
    doc: Doc | Span, gold: Doc | Iterable[Span] | None = None, *, spans_key: str = "shact"
) -> str:
    """Draw why the model found or missed each span.

    doc: a Doc that the component has run on, or a Span of one for only its segments.
    gold: the right spans, or a Doc of the same text that holds them.
    RETURNS an SVG.
    """
    case = Case.of(doc.doc, spans_key)
    if gold is not None:
        case.compare(_read_gold(gold, case, spans_key))
    start, end = 0, len(case.words)
    if isinstance(doc, Span):
        tokens = TokenOffsets(case.doc).touched(doc.start_char, doc.end_char)
        start, end = case.segments_around(*case.words.tokens.searchsorted(tokens))
    return Svg(draw(case, start, end))


def _read_gold(gold: Doc | Iterable[Span], case: Case, spans_key: str) -> Gold:
    if isinstance(gold, Doc):
        found = gold_of(gold, spans_key, choose_source([gold]))
        if found is None:
            raise ShactError(
                f"The gold Doc has no spans under {spans_key!r}; it has {sorted(gold.spans)}. "
                "Pass the spans themselves, as gold=doc.spans[key] or gold=doc.ents."
            )
        return found.in_words(case.words)
    spans = gold if isinstance(gold, SpanGroup) else list(gold)
    if not all(isinstance(span, Span) for span in spans):
        raise ShactError("gold must be a Doc, or Spans such as Span(doc, 0, 2, 'PER').")
    return annotation_of(spans[0].doc if len(spans) else case.doc, spans).in_words(case.words)


def draw(case: Case, start: int, end: int) -> str:
    """start, end: in words, at boundaries of segments."""
    boundaries = [i for i in case.boundaries if start <= i <= end]
    groups, y, width = [], 4.0, 120.0
    for first, last in pairwise(boundaries):
        figure = (Dendrogram if case.has_tree else Pyramid)(case, first, last)
        marks = make_marks(case, first, last)
        for row in make_rows(case.words.texts[first:last], first, figure.gaps, figure.min_cell):
            y += figure.height(row)
            words = [
                svg_text(text, row.middle(i, i + 1), 19)
                for i, text in enumerate(row.texts, start=row.start)
            ]
            bars, depth, rightmost = draw_marks(marks, row)
            groups.append(
                f'<g transform="translate(0 {y:.0f})">{"".join(figure.draw(row))}'
                f'<g class="words" font-size="{WORD_SIZE}" fill="{INK}">{"".join(words)}</g>'
                f'<g transform="translate(0 30)">{"".join(bars)}</g></g>'
            )
            y += 36 + depth
            width = max(width, rightmost + 4, max(row.edges) + 12)
        y += 14 * (last < end)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{y:.0f}" '
        f'viewBox="0 0 {width:.0f} {y:.0f}" font-family="Helvetica,Arial,sans-serif" '
        f'text-anchor="middle" role="img" '
        f'aria-label="{escape(printable(case.text(start, end), 200))}">'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(groups)}</svg>'
    )

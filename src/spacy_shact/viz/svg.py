"""`render`: a Doc as one SVG, row below row."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from html import escape
from itertools import pairwise

from spacy.tokens import Doc, Span, SpanGroup

from ..errors import ShactError
from ..evaluation.analyzed_doc import AnalyzedDoc
from ..evaluation.error_causes import Error, find_errors
from ..spans.annotation import Annotation
from ..spans.discontinuous import Cuts, MentionKey
from ..spans.gold import annotation_of, choose_source, gold_of
from ..spans.keys import DEFAULT_KEY, ENTS, candidates_key
from .dendrogram import Dendrogram
from .marks import Link, Mark, list_links, list_marks
from .pyramid import Pyramid
from .relation_arrows import draw_links
from .span_bars import draw_marks
from .text_layout import INK, WORD_SIZE, make_rows, printable, svg_text

# How every picture starts, and one that an editor has saved does not.
SIGNATURE = rb'<svg xmlns="[^"]+" width="\d+" [^>]* text-anchor="middle" role="img" '


class Svg(str):
    """A string that Jupyter shows as a picture."""

    def _repr_svg_(self) -> str:
        return str(self)


def render(
    doc: Doc | Span, gold: Doc | Iterable[Span] | None = None, *, spans_key: str = DEFAULT_KEY
) -> str:
    """Draw why the model found or missed each span, with its id, attributes and relations.

    doc: a Doc that the component has run on, or a Span of one for only its sentences. Of any
        other Doc with spans, such as an annotated one, those alone are drawn.
    gold: the right spans, or a Doc of the same text that holds them.
    RETURNS an SVG.
    """
    if not isinstance(doc, Doc | Span):
        raise ShactError(f"This takes a Doc, such as nlp(text); got a {type(doc).__name__}.")
    whole = doc.doc
    if spans_key != ENTS and not {spans_key, candidates_key(spans_key)} & set(whole.spans):
        raise ShactError(
            f"The Doc has no span group {spans_key!r}; it has {sorted(whole.spans)}. Run a "
            "pipeline with a shact_spans component on it, and pass that component's spans_key."
        )
    analyzed = AnalyzedDoc(
        whole, spans_key, None if gold is None else _read_gold(gold, whole, spans_key)
    )
    start, end = 0, len(analyzed.words)
    if isinstance(doc, Span) and end:
        cuts = analyzed.letters.from_chars((doc.start_char, doc.end_char))
        start, end = analyzed.in_words(MentionKey(cuts, ""))
    return Svg(Picture(analyzed, find_errors(analyzed)).draw(start, end))


def _read_gold(gold: Doc | Iterable[Span], doc: Doc, spans_key: str) -> Annotation:
    if isinstance(gold, Doc):
        found = gold_of(gold, spans_key, choose_source([gold]))
        if found is None:
            raise ShactError(
                f"The gold Doc has no spans under {spans_key!r}; it has {sorted(gold.spans)}. "
                "Pass the spans themselves, as gold=doc.spans[key] or gold=doc.ents."
            )
        return found
    spans = gold if isinstance(gold, SpanGroup) else list(gold)
    if not all(isinstance(span, Span) for span in spans):
        raise ShactError("gold must be a Doc, or Spans such as Span(doc, 0, 2, 'PER').")
    return annotation_of(spans[0].doc if len(spans) else doc, spans)


@dataclass(eq=False)
class Picture:
    doc: AnalyzedDoc
    errors: list[Error]

    @cached_property
    def _parts(self) -> dict[int, tuple[list[Mark], list[Link], list[Cuts]]]:
        """By the first word of a segment: its marks, links, and gold that is not in the tree."""
        doc = self.doc
        lost = [doc.in_words(e.mention) for e in self.errors if e.cause == "not in the tree"]
        parts: dict = {start: ([], [], []) for start in doc.boundaries}
        for mark in list_marks(doc, self.errors):
            for start in doc.segments_around(mark.cuts[0], mark.cuts[-1])[:-1]:
                parts[start][0].append(mark)
        for link in list_links(doc, self.errors):
            for start in {doc.boundaries[doc.segment_of(end)] for end in (link.head, link.tail)}:
                parts[start][1].append(link)
        for cuts in lost:
            for start in doc.segments_around(cuts[0], cuts[-1])[:-1]:
                parts[start][2].append(cuts)
        return parts

    def draw(self, start: int, end: int) -> str:
        """Draw the segments that these words touch."""
        doc, boundaries = self.doc, self.doc.segments_around(start, end)
        groups, y, width = [], 4.0, 120.0
        for first, last in pairwise(boundaries):
            marks, links, lost = self._parts[first]
            has_tree = doc.record.has_tree
            figure = Dendrogram(doc, first, last, lost) if has_tree else Pyramid(doc, first, last)
            for row in make_rows(doc.words.texts[first:last], first, figure.gaps, figure.min_cell):
                y += figure.height(row)
                words = [
                    svg_text(text, row.middle(i, i + 1), 19)
                    for i, text in enumerate(row.texts, start=row.start)
                ]
                bars, anchors = draw_marks(marks, row, bool(links))
                arrows = draw_links(links, anchors, row, bars.bottom)
                groups.append(
                    f'<g transform="translate(0 {y:.0f})">{"".join(figure.draw(row))}'
                    f'<g class="words" font-size="{WORD_SIZE}" fill="{INK}">{"".join(words)}</g>'
                    f'<g transform="translate(0 30)">{"".join(arrows.lines + bars.lines)}'
                    # The white rim keeps a caption readable where an arrow passes behind it.
                    f'<g stroke="#fff" stroke-width="3" paint-order="stroke">'
                    f"{''.join(bars.captions + arrows.captions)}</g></g></g>"
                )
                y += 36 + arrows.bottom
                width = max(width, bars.right + 4, arrows.right + 4, max(row.edges) + 12)
            y += 14 * (last < boundaries[-1])
        text = doc.quote_words(boundaries[0], boundaries[-1])
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{y:.0f}" '
            f'viewBox="0 0 {width:.0f} {y:.0f}" font-family="Helvetica,Arial,sans-serif" '
            f'text-anchor="middle" role="img" '
            f'aria-label="{escape(printable(text, 200))}">'
            f'<rect width="100%" height="100%" fill="#fff"/>{"".join(groups)}</svg>'
        )

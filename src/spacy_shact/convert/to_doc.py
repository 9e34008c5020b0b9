"""Documents from any reader, to Docs whose tokens fit their spans."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise

import numpy
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc, Span, SpanGroup

from ..formats.base.document import Document, Extent, RawMention, locate
from ..formats.base.skip_log import SkipLog
from ..text.sentencizer import mark_sentences

_RUNS = re.compile(r"\S+")
_LONG_RUN = re.compile(r"(?<!\S)\S{500,}|(?<!\s)\s{500,}")


def make_doc(
    document: Document, nlp: Language, spans_key: str, log: SkipLog, *, has_gaps: bool
) -> Doc:
    """has_gaps: whether any document of the corpus has a mention with gaps."""
    doc = document.doc if document.doc is not None else _tokenise(document, nlp, log)
    starts = doc.to_array("IDX").tolist()
    if document.sentence_starts and len(doc):
        firsts = [
            0,
            *(bisect_left(starts, start) for start in sorted(document.sentence_starts)[1:]),
        ]
        mark_sentences(doc, numpy.isin(numpy.arange(len(doc)), firsts))
    doc.user_data["id"] = _storable(document.id)
    fragments_key = f"{spans_key}_fragments"
    doc.spans.pop(spans_key, None)
    doc.spans.pop(fragments_key, None)
    if not document.has_gold:
        return doc

    spans, fragments, n_with_gaps = [], [], 0
    for mention in _distinct(document, log):
        extents = [
            (bisect_right(starts, s) - 1, bisect_left(starts, e)) for s, e in mention.fragments
        ]
        if len(extents) == 1:
            spans.append(Span(doc, *extents[0], mention.label))
        else:
            n_with_gaps += 1
            fragments += [Span(doc, *e, mention.label, span_id=n_with_gaps) for e in extents]
    attrs = dict(document.attrs)
    if document.annotated_labels is not None:
        attrs["annotated_labels"] = document.annotated_labels
    doc.spans[spans_key] = SpanGroup(doc, name=spans_key, attrs=attrs, spans=spans)
    if has_gaps:
        doc.spans[fragments_key] = fragments
    return doc


def _storable(id: object) -> object:
    if isinstance(id, str):
        return id.encode(errors="backslashreplace").decode()
    return str(id) if isinstance(id, int) and abs(id) >= 2**63 else id


def _distinct(document: Document, log: SkipLog) -> list[RawMention]:
    """RETURNS each mention once, by start and then longest first."""
    seen: set[RawMention] = set()
    for mention in document.mentions:
        if mention in seen:
            log.skip("repeat of a span", mention.place, mention.describe(document.text))
        seen.add(mention)
    return sorted(seen, key=lambda m: (m.start, -m.end, m.label, m.fragments))


def _tokenise(document: Document, nlp: Language, log: SkipLog) -> Doc:
    """Tokenise, and split the tokens in which a span starts or ends."""
    text = document.text
    if not document.has_spaces:
        # With its spaces unknown, spaCy trains and evaluates on the file's own tokens.
        return Doc(nlp.vocab, words=[text[start:end] for start, end in document.tokens or []])
    tokens = list(_cover(text, document.tokens or _find_tokens(text, nlp)))
    starts, edges = [start for start, _ in tokens], {len(text), 0}
    for mention in document.mentions:
        for edge in (edge for fragment in mention.fragments for edge in fragment):
            start, end = tokens[bisect_right(starts, edge) - 1]
            if start < edge < end:
                edges.add(edge)
                detail = f"{mention.describe(text)} in {text[start : min(end, start + 40)]!r}"
                log.note("token split at a span's edge", mention.place, detail)
    edges.update(edge for token in tokens for edge in token)
    words: list[str] = []
    spaces: list[bool] = []
    for start, end in pairwise(sorted(edges)):
        word = text[start:end]
        if word.isspace() and word[0] == " " and words:
            spaces[-1], word = True, word[1:]
        if word:
            words.append(word)
            spaces.append(False)
    return Doc(nlp.vocab, words=words, spaces=spaces)


def _find_tokens(text: str, nlp: Language) -> list[Extent]:
    if isinstance(nlp.tokenizer, Tokenizer):
        # Its time is quadratic in a run of punctuation or of blanks, so such a run stays whole.
        parts = [0, *(edge for run in _LONG_RUN.finditer(text) for edge in run.span()), len(text)]
        return [
            (start + token.idx, start + token.idx + len(token))
            for start, end in zip(parts[::2], parts[1::2], strict=True)
            for token in nlp.tokenizer(text[start:end])
        ]
    return locate([token.text for token in nlp.tokenizer(text) if not token.is_space], text) or []


def _cover(text: str, tokens: list[Extent]) -> Iterator[Extent]:
    """Yield tokens that hold all of the text but its whitespace, whatever the given ones hold."""
    position = 0
    for start, end in [*tokens, (len(text), len(text))]:
        if start >= position:
            if start - position > 1 or text[position:start].strip():
                yield from (run.span() for run in _RUNS.finditer(text, position, start))
            word = text[start:end]
            if word.strip():
                yield end - len(word.lstrip()), start + len(word.rstrip())
            position = end

"""Documents from any reader, to Docs whose tokens fit their spans."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc, Span

from ..formats.base.document import Document, locate
from ..formats.base.mention import Extent, RawMention
from ..formats.base.options import Options
from ..formats.base.skip_log import SkipLog
from ..spans.keys import companion_keys
from ..spans.mentions import Mention, Relation, write_mentions
from ..spans.provenance import mark_as_gold
from ..text.sentencizer import mark_sentences
from .label_map import LabelChoice
from .merge_details import gather_details

_RUNS = re.compile(r"\S+")
_LONG_RUN = re.compile(r"(?<!\S)\S{500,}|(?<!\s)\s{500,}")


def make_docs(documents: list[Document], nlp: Language, options: Options) -> list[Doc]:
    spans_key, log = options.spans_key, options.log
    has_fragments = any(len(m.fragments) > 1 for d in documents for m in d.mentions)
    docs = [_tokenise(d, nlp, log) if d.doc is None else d.doc for d in documents]
    for doc, document in zip(docs, documents, strict=True):
        if document.sentence_starts and len(doc):
            starts = doc.to_array("IDX").tolist()
            firsts = {0, *(bisect_left(starts, x) for x in sorted(document.sentence_starts)[1:])}
            mark_sentences(doc, numpy.array([i in firsts for i in range(len(doc))]))
        doc.user_data["id"] = _storable(document.id)
        for key in [spans_key, *companion_keys(spans_key)]:
            doc.spans.pop(key, None)
        if document.has_gold:
            _write_gold(doc, document, spans_key, has_fragments, log)
    _set_ents(docs, documents, spans_key, LabelChoice.parse(options.labels))
    for doc in docs:
        mark_as_gold(doc, spans_key)
    return docs


def _write_gold(
    doc: Doc, document: Document, spans_key: str, has_fragments: bool, log: SkipLog
) -> None:
    starts, tables = doc.to_array("IDX").tolist(), gather_details(document, log)
    mentions: dict[RawMention, Mention] = {}
    for raw in _distinct(document, log):
        parts = [
            doc[bisect_right(starts, s) - 1 : bisect_left(starts, e)] for s, e in raw.fragments
        ]
        mentions[raw] = Mention(raw.label, None, parts, _storable(tables.ids.get(raw)))
    for (raw, name), value in tables.attributes.items():
        mentions[raw].attributes[_storable(name)] = _storable(value)
    links = [Relation(mentions[h], mentions[t], _storable(x)) for h, t, x in tables.relations]
    attrs = dict(document.attrs)
    if document.annotated_labels is not None:
        attrs["annotated_labels"] = document.annotated_labels
    if "targets" in attrs:
        attrs["targets"] = [raw.details.target for raw in mentions if len(raw.fragments) == 1]
    write_mentions(
        doc,
        spans_key,
        list(mentions.values()),
        links if links or "relations" in document.kinds else None,
        has_fragments=has_fragments,
        has_attributes="attributes" in document.kinds,
        attrs=attrs,
    )


def _set_ents(
    docs: list[Doc], documents: list[Document], spans_key: str, labels: LabelChoice
) -> None:
    """Flat data serves spaCy's ner too, and gets `ents_f` in training."""
    if any(doc.has_annotation("ENT_IOB") for doc in docs):  # they came with a .spacy file
        for doc in (doc for doc in docs if labels.names and doc.ents):
            renamed = [(ent, labels.rename(ent.label_)) for ent in doc.ents]
            kept = [
                Span(doc, e.start, e.end, label, kb_id=e.kb_id) for e, label in renamed if label
            ]
            outside = [ent for ent, label in renamed if not label]
            doc.set_ents(kept, outside=outside, default="unmodified")
        return
    groups = [list(doc.spans.get(spans_key, [])) for doc in docs]
    if all(a.end <= b.start for group in groups for a, b in pairwise(group)):
        for doc, document, group in zip(docs, documents, groups, strict=True):
            if document.has_gold and "targets" not in document.attrs:
                doc.set_ents(group, default="missing" if document.is_partial else "outside")


def _storable(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    return str(value) if isinstance(value, int) and abs(value) >= 2**63 else value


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
        edges = [0, *(edge for run in _LONG_RUN.finditer(text) for edge in run.span()), len(text)]
        between_runs = zip(edges[::2], edges[1::2], strict=True)
        return [
            (start + token.idx, start + token.idx + len(token))
            for start, end in between_runs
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
